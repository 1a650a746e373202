"""The view model, and pure functions that draw it as Block Kit."""

"""What a request asks: its content, its kind, and the options and forms that follow from them."""

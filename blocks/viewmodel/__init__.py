"""What a person sees of a request, apart from how any surface draws it."""

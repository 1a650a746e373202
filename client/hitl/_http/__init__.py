"""The calls to the server, written without I/O so that both clients share them."""

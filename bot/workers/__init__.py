"""Work that goes on by itself: the outbox, deadlines and monitors."""

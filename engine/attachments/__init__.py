"""Files that go with a request as evidence."""

"""The audit report: one row for each request, and its text index. All of it but names can be rebuilt."""

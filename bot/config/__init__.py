"""Reading the settings and hitl.yaml."""

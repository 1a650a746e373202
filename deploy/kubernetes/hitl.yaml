# Your policies go here: see docs/reference/configuration.md.
policies:
  default:
    channel: "#approvals"
    approvers: [you@example.com]

# Your policies go here: see docs/configuration.md.
policies:
  default:
    channel: "#approvals"
    approvers: [you@example.com]

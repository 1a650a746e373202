# Copy to .github/workflows/. It expects hitl's repository checked out in ./hitl.
name: Deploy
on: workflow_dispatch

jobs:
  deploy:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v5
      - id: approval
        uses: ./hitl/deploy/github-action
        with:
          url: ${{ vars.HITL_URL }}
          token: ${{ secrets.HITL_TOKEN }}
          title: Deploy ${{ github.ref_name }} to production?
      - run: echo "Approved by $APPROVER"
        env:
          APPROVER: ${{ steps.approval.outputs.by }}

# hitl workflow run examples/workflow.yaml
# It only prints. Reply in the review's thread, and your words come back in the next draft.
name: release notes
tasks:
  draft:
    run: 'echo "Draft $HITL_ITERATION. Notes so far: ${HITL_FEEDBACK:-none}"'
    requires_human: true
  refine:
    run: echo "Polishing, pass $HITL_ITERATION"
    needs: [draft]
    loop:
      until: test "$HITL_ITERATION" -ge 3
      max_iterations: 5
  publish:
    run: echo Published
    needs: [refine]

name: Ask for approval in Slack
description: Asks people through a hitl server, and fails the step unless they approve.

inputs:
  url:
    description: The hitl server. The runner must be able to reach it.
    required: true
  token:
    description: A token that may ask. Keep it in a secret.
    required: true
  title:
    description: The question.
    required: true
  details:
    description: Text to show on the card.
  details-file:
    description: A UTF-8 file to show in place of `details`, such as a plan. At most 3 MiB.
  attach:
    description: Images, PDFs or logs to put in the card's thread, one path a line. At most 10, of 20 MiB each.
  details-format:
    description: How to show the details, which is text, markdown, diff or terraform.
  tool:
    description: The action's name, such as deploy. The policy's rules can match it, and `args.ref` and the like.
  policy:
    description: Whose rules apply.
    default: default
  timeout:
    description: Expire after this long. Keep it under the job's own limit.
    default: 1h
  requested-by:
    description: >-
      A Slack id, an email or an alias; that person cannot approve. By default it is the login of the run's author,
      which must be among the server's `aliases`. The word nobody names no one. A re-run by somebody else fails,
      unless this is their login (`github.triggering_actor`) or nobody.
  label:
    description: Tells apart two questions of one job, such as the legs of a matrix, that have the same title.
  fail:
    description: With "false", a no does not fail the step, and you must test the `approved` output yourself.
    default: "true"

outputs:
  approved:
    description: '"true" only if it was approved.'
    value: ${{ steps.ask.outputs.approved }}
  status:
    description: The outcome, such as approved, rejected or expired.
    value: ${{ steps.ask.outputs.status }}
  by:
    description: Who decided.
    value: ${{ steps.ask.outputs.by }}
  source:
    description: What decided, such as person, timeout or rule:NAME.
    value: ${{ steps.ask.outputs.source }}
  comment:
    description: Their words. Pass it on through `env`, never into a script's text.
    value: ${{ steps.ask.outputs.comment }}
  id:
    description: The request's id.
    value: ${{ steps.ask.outputs.id }}

runs:
  using: composite
  steps:
    - name: Install the client
      shell: bash
      run: |
        python3 -P -m venv "$RUNNER_TEMP/hitl"
        "$RUNNER_TEMP/hitl/bin/pip" install -q -c "$GITHUB_ACTION_PATH/../../requirements.lock" "$GITHUB_ACTION_PATH/../../client"
    - id: ask
      name: Wait for a decision
      shell: bash
      env:
        HITL_URL: ${{ inputs.url }}
        HITL_TOKEN: ${{ inputs.token }}
        ASK_TITLE: ${{ inputs.title }}
        ASK_DETAILS_FILE: ${{ inputs.details-file }}
        ASK_ATTACH: ${{ inputs.attach }}
        ASK_DETAILS_FORMAT: ${{ inputs.details-format }}
        ASK_TOOL: ${{ inputs.tool }}
        ASK_POLICY: ${{ inputs.policy }}
        ASK_TIMEOUT: ${{ inputs.timeout }}
        ASK_REQUESTED_BY: ${{ inputs.requested-by }}
        ASK_LABEL: ${{ inputs.label }}
        ASK_FAIL: ${{ inputs.fail }}
      # With exec, the signal of a cancelled job reaches the process that can withdraw the card.
      # The details go on standard input, as Linux starts no process with a variable over 128 KiB. As JSON they
      # are one line that starts with a quote, so they cannot end the here-document, and the shell expands nothing.
      run: |
        exec "$RUNNER_TEMP/hitl/bin/python" "$GITHUB_ACTION_PATH/ask.py" <<'DETAILS'
        ${{ toJSON(inputs.details) }}
        DETAILS

# Copy to .github/workflows/, beside deploy.yml. Set the repository variable READ_ONLY_ROLE_ARN to a role
# that trusts this repository's pull requests, and has the policy of: ecsdeploy iam-policy --role read-only
name: Preview

# Never pull_request_target: the role's reads are open to whoever can change the template.
on: pull_request

permissions:
  contents: read
  id-token: write
  pull-requests: write # for the comment

# Only the newest push writes the comment. A dry run is safe to cancel.
concurrency:
  group: preview-prod-web-${{ github.event.number }}
  cancel-in-progress: true

jobs:
  preview:
    if: github.event.pull_request.head.repo.full_name == github.repository # a fork gets no role
    runs-on: ubuntu-latest
    timeout-minutes: 10
    steps:
      - uses: actions/checkout@v4

      - uses: aws-actions/configure-aws-credentials@v4
        with:
          role-to-assume: ${{ vars.READ_ONLY_ROLE_ARN }}
          aws-region: us-east-1

      # As in deploy.yml, but with no image: this commit's is not built yet, so the one that serves stands in.
      - uses: your-org/ecsdeploy@v1.0.0
        with:
          cluster: shop
          service: web
          template: taskdef.json
          ssm-path: /shop/prod/web
          dry-run: true
          output: markdown
          result-file: ${{ runner.temp }}/preview.md

      - id: comment
        name: Keep the comment up to date
        if: ${{ !cancelled() }} # a refusal is worth a comment too
        shell: bash
        env:
          GH_TOKEN: ${{ github.token }}
          ISSUES: repos/${{ github.repository }}/issues
          NUMBER: ${{ github.event.number }}
          PREVIEW: ${{ runner.temp }}/preview.md
          MARKER: <!-- ecsdeploy preview prod web -->
        run: |
          if [[ ! -s $PREVIEW ]]; then echo "ecsdeploy could not plan this release. The job's log says why." > "$PREVIEW"; fi
          { echo "$MARKER"; cat "$PREVIEW"; } > "$PREVIEW.comment"
          ours=$(gh api --paginate "$ISSUES/$NUMBER/comments" \
            --jq '.[] | select(.user.login == "github-actions[bot]" and (.body | startswith(env.MARKER))) | .id')
          if [[ -n $ours ]]; then
            gh api --silent --method PATCH "$ISSUES/comments/${ours%%$'\n'*}" --field "body=@$PREVIEW.comment"
          else
            gh api --silent --method POST "$ISSUES/$NUMBER/comments" --field "body=@$PREVIEW.comment"
          fi

# Copy to .github/workflows/, beside deploy.yml. A rollback needs no checkout.
name: Roll back

on:
  workflow_dispatch:
    inputs:
      to:
        description: A revision of this service, such as shop-web:41. Leave it empty to undo the last release.
        type: string
      reason:
        description: Why, for the history and the team's messages.
        type: string
      whole-release:
        description: Also undo the services that were released with this one. Leave the revision empty.
        type: boolean
        default: false
      hold:
        description: Refuse further releases, until someone runs ecsdeploy unhold.
        type: boolean
        default: false
      dry-run:
        description: Only say where it would go.
        type: boolean
        default: false

permissions:
  id-token: write

# Not the deploy's group: a rollback must not wait for the release that it is to undo.
concurrency:
  group: rollback-prod-web
  cancel-in-progress: false

jobs:
  rollback:
    runs-on: ubuntu-latest
    environment: prod
    timeout-minutes: 30
    steps:
      - uses: aws-actions/configure-aws-credentials@v4
        with:
          # The deploy's role may not hold. For one that may, run: ecsdeploy iam-policy --role on-call
          role-to-assume: ${{ vars.ON_CALL_ROLE_ARN || vars.DEPLOY_ROLE_ARN }}
          aws-region: us-east-1

      - id: rollback
        uses: your-org/ecsdeploy@v1.0.0
        with:
          command: rollback
          cluster: shop
          service: web
          # Never add --yes here: without it, a mistyped family or another cluster's revision is refused.
          to: ${{ inputs.to }}
          reason: ${{ inputs.reason }}
          whole-release: ${{ inputs.whole-release }}
          hold: ${{ inputs.hold }}
          dry-run: ${{ inputs.dry-run }}

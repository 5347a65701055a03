# Copy to .github/workflows/. Set the repository variables DEPLOY_ROLE_ARN and IMAGE_REPOSITORY,
# and point "uses" at the repository that holds your copy of ecsdeploy.
name: Deploy

on:
  push:
    branches: [main]

permissions:
  contents: read
  id-token: write # to assume the role, with no stored key

# One release at a time. Cancelling one would revert it, so the next push waits.
concurrency:
  group: deploy-prod-web
  cancel-in-progress: false

jobs:
  deploy:
    runs-on: ubuntu-latest
    environment: prod
    timeout-minutes: 45 # room for the rollout and for a revert
    steps:
      - uses: actions/checkout@v4

      - uses: aws-actions/configure-aws-credentials@v4
        with:
          role-to-assume: ${{ vars.DEPLOY_ROLE_ARN }}
          aws-region: us-east-1

      # Build and push the image here.

      - id: release
        uses: your-org/ecsdeploy@v1.0.0
        with:
          cluster: shop
          service: web
          template: taskdef.json
          image: ${{ vars.IMAGE_REPOSITORY }}:${{ github.sha }}
          ssm-path: /shop/prod/web
          timeout: 15m

      - name: Show what serves
        if: always() && steps.release.outputs.outcome == 'needs-attention'
        uses: your-org/ecsdeploy@v1.0.0
        with:
          command: status
          cluster: shop
          service: web

      # A cancelled job with "container:" sends ecsdeploy no signal, so its release would go on unwatched.
      - name: Undo a cancelled release
        if: cancelled() && steps.release.outcome == 'cancelled'
        uses: your-org/ecsdeploy@v1.0.0
        with:
          command: abort
          this-build: true # never an earlier job's release
          cluster: shop
          service: web

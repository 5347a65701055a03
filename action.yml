name: ecsdeploy
description: Release an Amazon ECS service, and put the previous revision back if the release fails.
branding:
  icon: upload-cloud
  color: blue

# An expression that names nothing is empty, and so is an input that was left out. The default
# "(unset)" tells them apart where a mix-up would release the wrong thing, or in the wrong place.
inputs:
  command:
    description: The command to run, such as deploy, rollback, promote, abort or wait. With install, the action only puts ecsdeploy on the PATH.
    default: deploy
  config:
    description: The config file, if it is not ecsdeploy.yaml.
    default: (unset)
  env:
    description: One of the config's environments.
    default: (unset)
  region:
    description: The AWS Region, if it is not the job's.
    default: (unset)
  cluster:
    description: The cluster's name or ARN.
    default: (unset)
  service:
    description: The service's name or ARN. Several, one a line.
    default: (unset)
  template:
    description: The task definition template.
    default: (unset)
  base:
    description: The revision to start from, which is current, latest or family:N.
    default: (unset)
  revision:
    description: A registered revision to deploy as it is.
    default: (unset)
  image:
    description: The image, as REF or CONTAINER=REF. Several, one a line.
    default: (unset)
  image-from:
    description: In place of image, another of the config's environments, whose serving images are taken by digest.
    default: (unset)
  deployment:
    description: The deployment that wait, promote or abort may act on.
    default: (unset)
  container:
    description: The app container.
  var:
    description: Values for placeholders, one NAME=VALUE a line.
  var-file:
    description: Files of such values, one a line.
  ssm-path:
    description: SSM paths whose parameters the app container gets, one a line.
  set-env:
    description: Variables for the app container, one NAME=VALUE a line. A line that begins with a hash sign is a comment.
  set-env-file:
    description: Dotenv files whose entries become variables of the app container, one file a line.
  unset-env:
    description: Variables or secrets to remove from the app container, one name a line.
  literal:
    description: If true, the template is already rendered, and has no placeholders.
  timeout:
    description: How long the rollout may take, such as 15m.
  until:
    description: When the release is done, which is serving, stable or finished.
  watch:
    description: How long to keep judging after the rollout, such as 60s.
  alarm:
    description: CloudWatch alarms that fail the release, one a line.
  judge-5xx:
    description: With true, fail the release if it answers more requests with 5xx than the old one did.
  warn-only:
    description: Checks that are reported but never fail the release, one a line, of errors, latency, alarms and monitors.
  skip-unchanged:
    description: If true, do nothing when this definition already serves.
  pause:
    description: If true, return when the deployment pauses before production traffic.
  dry-run:
    description: If true, print the changes, the findings and the plan, and change nothing.
  output:
    description: The form of the result, which is text or json. With diff, check or dry-run it may also be markdown.
  result-file:
    description: A file that gets the result, in place of the log.
  to:
    description: The revision that rollback goes to, as family:N. If empty, it undoes the last release.
  whole-release:
    description: If true, rollback also takes back the services that were released with this one. It excludes to.
  hold:
    description: If true, rollback refuses further releases until unhold is run.
  reason:
    description: Why you roll back or hold, in one line, for history and the messages.
  this-build:
    description: If true, abort undoes only a release that this run of the job started, and that has not passed.
  args:
    description: Any other arguments, one a line, such as --max-failed-tasks=5.
  binary:
    description: An ecsdeploy that is already installed. Without it, the action downloads its own version.
  token:
    description: Downloads the release of a private copy of this action. It must be able to read that repository's contents.
    default: ${{ github.token }}

outputs:
  outcome:
    description: released, unchanged, started, not-started, invalid, reverted, needs-attention, superseded or dry-run.
    value: ${{ steps.ecsdeploy.outputs.outcome }}
  revision:
    description: The ARN of the revision that was asked for.
    value: ${{ steps.ecsdeploy.outputs.revision }}
  serving:
    description: The ARN of the one that serves, where that is known.
    value: ${{ steps.ecsdeploy.outputs.serving }}
  deployment:
    description: The deployment's ID, for wait, promote and abort.
    value: ${{ steps.ecsdeploy.outputs.deployment }}
  images:
    description: What serves, as JSON by service and container, each image with its digest.
    value: ${{ steps.ecsdeploy.outputs.images }}

runs:
  using: composite
  steps:
    - name: Install ecsdeploy
      id: install
      shell: bash
      env:
        INPUT_BINARY: ${{ inputs.binary }}
        ACTION_REPOSITORY: ${{ github.action_repository }}
        ACTION_REF: ${{ github.action_ref }}
        INPUT_TOKEN: ${{ inputs.token }}
      run: |
        if [[ -z $INPUT_BINARY ]]; then exec bash "$GITHUB_ACTION_PATH/action/install.sh"; fi

    - name: Run ecsdeploy
      id: ecsdeploy
      shell: bash
      env:
        INPUT_COMMAND: ${{ inputs.command }}
        INPUT_CONFIG: ${{ inputs.config }}
        INPUT_ENV: ${{ inputs.env }}
        INPUT_REGION: ${{ inputs.region }}
        INPUT_CLUSTER: ${{ inputs.cluster }}
        INPUT_SERVICE: ${{ inputs.service }}
        INPUT_TEMPLATE: ${{ inputs.template }}
        INPUT_BASE: ${{ inputs.base }}
        INPUT_REVISION: ${{ inputs.revision }}
        INPUT_IMAGE: ${{ inputs.image }}
        INPUT_IMAGE_FROM: ${{ inputs.image-from }}
        INPUT_DEPLOYMENT: ${{ inputs.deployment }}
        INPUT_CONTAINER: ${{ inputs.container }}
        INPUT_VAR: ${{ inputs.var }}
        INPUT_VAR_FILE: ${{ inputs.var-file }}
        INPUT_SSM_PATH: ${{ inputs.ssm-path }}
        INPUT_SET_ENV: ${{ inputs.set-env }}
        INPUT_SET_ENV_FILE: ${{ inputs.set-env-file }}
        INPUT_UNSET_ENV: ${{ inputs.unset-env }}
        INPUT_LITERAL: ${{ inputs.literal }}
        INPUT_TIMEOUT: ${{ inputs.timeout }}
        INPUT_UNTIL: ${{ inputs.until }}
        INPUT_WATCH: ${{ inputs.watch }}
        INPUT_ALARM: ${{ inputs.alarm }}
        INPUT_JUDGE_5XX: ${{ inputs.judge-5xx }}
        INPUT_WARN_ONLY: ${{ inputs.warn-only }}
        INPUT_SKIP_UNCHANGED: ${{ inputs.skip-unchanged }}
        INPUT_PAUSE: ${{ inputs.pause }}
        INPUT_DRY_RUN: ${{ inputs.dry-run }}
        INPUT_OUTPUT: ${{ inputs.output }}
        INPUT_RESULT_FILE: ${{ inputs.result-file }}
        INPUT_TO: ${{ inputs.to }}
        INPUT_WHOLE_RELEASE: ${{ inputs.whole-release }}
        INPUT_HOLD: ${{ inputs.hold }}
        INPUT_REASON: ${{ inputs.reason }}
        INPUT_THIS_BUILD: ${{ inputs.this-build }}
        INPUT_ARGS: ${{ inputs.args }}
        INPUT_BINARY: ${{ inputs.binary }}
        INSTALLED: ${{ steps.install.outputs.binary }}
      run: |
        if [[ $INPUT_COMMAND == install ]]; then exit 0; fi
        args=("$INPUT_COMMAND")

        # Adds one argument for each line of $2 that is not blank, with $1 in front.
        each() {
          local line
          while IFS= read -r line; do
            line=${line%$'\r'}
            if [[ $line == *[![:space:]]* ]]; then args+=("$1$line"); fi
          done <<<"$2"
        }

        # The same, but a blank value is passed on, for ecsdeploy to refuse.
        strict() {
          if [[ $2 != *[![:space:]]* ]]; then
            args+=("$1")
          elif [[ $2 != '(unset)' ]]; then
            each "$1" "$2"
          fi
        }

        strict --config= "$INPUT_CONFIG"
        strict --env= "$INPUT_ENV"
        strict --region= "$INPUT_REGION"
        strict --cluster= "$INPUT_CLUSTER"
        strict --service= "$INPUT_SERVICE"
        strict --template= "$INPUT_TEMPLATE"
        strict --base= "$INPUT_BASE"
        strict --revision= "$INPUT_REVISION"
        strict --image= "$INPUT_IMAGE"
        strict --image-from= "$INPUT_IMAGE_FROM"
        strict --deployment= "$INPUT_DEPLOYMENT"
        each --container= "$INPUT_CONTAINER"
        each --var= "$INPUT_VAR"
        each --var-file= "$INPUT_VAR_FILE"
        each --ssm-path= "$INPUT_SSM_PATH"
        each --set-env= "$INPUT_SET_ENV"
        each --set-env-file= "$INPUT_SET_ENV_FILE"
        each --unset-env= "$INPUT_UNSET_ENV"
        each --literal= "$INPUT_LITERAL"
        each --timeout= "$INPUT_TIMEOUT"
        each --until= "$INPUT_UNTIL"
        each --watch= "$INPUT_WATCH"
        each --alarm= "$INPUT_ALARM"
        each --judge-5xx= "$INPUT_JUDGE_5XX"
        each --warn-only= "$INPUT_WARN_ONLY"
        each --skip-unchanged= "$INPUT_SKIP_UNCHANGED"
        each --pause= "$INPUT_PAUSE"
        each --dry-run= "$INPUT_DRY_RUN"
        each --output= "$INPUT_OUTPUT"
        each --to= "$INPUT_TO"
        each --whole-release= "$INPUT_WHOLE_RELEASE"
        each --hold= "$INPUT_HOLD"
        each --reason= "$INPUT_REASON"
        each --this-build= "$INPUT_THIS_BUILD"
        each '' "$INPUT_ARGS"

        if [[ -n $INPUT_RESULT_FILE ]]; then exec >"$INPUT_RESULT_FILE"; fi

        # The runner signals this process alone, and a shell would pass nothing on.
        exec "${INPUT_BINARY:-$INSTALLED}" "${args[@]}"

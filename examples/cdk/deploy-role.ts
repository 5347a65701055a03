import { Aws } from 'aws-cdk-lib';
import * as iam from 'aws-cdk-lib/aws-iam';
import { Construct } from 'constructs';

const GITHUB = 'token.actions.githubusercontent.com';

export interface Repository {
  readonly owner: string;
  readonly name: string;
  readonly ownerId: string;
  readonly id: string;
}

export interface DeployRoleProps {
  readonly repository: Repository;
  /** Every role that a task definition names, the placeholder's too, since a revert may go back to it. */
  readonly taskRoles: iam.IRole[];
  /** The role of the rule nightly-report, which moving that rule passes again. */
  readonly scheduleRole: iam.IRole;
}

/** The pipeline's role, for both services. ecsdeploy iam-policy prints the least that one config needs. */
export class DeployRole extends Construct {
  readonly role: iam.Role;

  constructor(scope: Construct, id: string, props: DeployRoleProps) {
    super(scope, id);

    // An account has one such provider. If yours already does, use its ARN.
    const provider = new iam.CfnOIDCProvider(this, 'GitHub', { url: `https://${GITHUB}`, clientIdList: ['sts.amazonaws.com'] });
    // GitHub names a repository created since July 2026 with its ids. A wildcard in their place would
    // also trust whoever takes the owner's name later.
    const { owner, name, ownerId, id: repositoryId } = props.repository;
    const subjects = [`${owner}/${name}`, `${owner}@${ownerId}/${name}@${repositoryId}`].map((it) => `repo:${it}:environment:prod`);
    this.role = new iam.Role(this, 'Role', {
      assumedBy: new iam.WebIdentityPrincipal(provider.attrArn, {
        StringEquals: { [`${GITHUB}:aud`]: 'sts.amazonaws.com', [`${GITHUB}:sub`]: subjects },
      }),
    });

    this.allow(
      'ecs',
      ['service/shop/*', 'service-deployment/shop/*', 'service-revision/shop/*', 'task/shop/*'],
      ['DescribeServices', 'UpdateService', 'ListServiceDeployments', 'DescribeServiceDeployments', 'DescribeServiceRevisions',
        'StopServiceDeployment', 'ContinueServiceDeployment', 'DescribeTasks'],
    );
    this.allow('ecs', ['task-definition/shop-web:*', 'task-definition/shop-api:*'], ['RegisterTaskDefinition', 'TagResource']);
    this.allow(
      'codedeploy',
      ['application:AppECS-shop-api', 'deploymentgroup:AppECS-shop-api/*', 'deploymentconfig:*'],
      ['CreateDeployment', 'GetDeployment', 'GetDeploymentGroup', 'ListDeployments', 'BatchGetDeployments', 'UpdateDeploymentGroup',
        'GetDeploymentConfig', 'RegisterApplicationRevision', 'GetApplicationRevision'],
    );
    // CodeDeploy's guide scopes these to the group, but IAM's reference gives them no resource type.
    this.role.addToPolicy(
      new iam.PolicyStatement({
        actions: ['codedeploy:GetDeploymentTarget', 'codedeploy:StopDeployment', 'codedeploy:ContinueDeployment'],
        resources: ['*'],
      }),
    );
    this.allow('ssm', ['parameter/shop/prod/*'], ['GetParametersByPath', 'GetParameters']);
    // The pipeline reads holds and writes the journal. It cannot lift a hold.
    this.allow('ssm', ['parameter/ecsdeploy/shop/*'], ['GetParameters']);
    this.allow('ssm', ['parameter/ecsdeploy/shop/journal', 'parameter/ecsdeploy/shop/*/journal'], ['PutParameter']);
    this.allow('events', ['rule/nightly-report'], ['PutTargets']);
    // The pipeline also looks for scheduled tasks that its config leaves out.
    this.allow('events', ['rule/*'], ['ListTargetsByRule']);
    this.allow('scheduler', ['schedule/*'], ['GetSchedule']);
    this.allow('logs', ['log-group:/ecs/shop-web:*', 'log-group:/ecs/shop-api:*'], ['GetLogEvents', 'FilterLogEvents']);
    this.allow('ecr', ['repository/shop/*'], ['DescribeImages']);

    // AWS has no narrower resource for these.
    this.role.addToPolicy(
      new iam.PolicyStatement({
        actions: ['ecs:DescribeTaskDefinition', 'ecs:ListTaskDefinitions', 'ecs:ListTasks',
          'elasticloadbalancing:DescribeTargetHealth', 'logs:DescribeLogGroups',
          'cloudwatch:DescribeAlarms', 'cloudwatch:GetMetricData', 'elasticloadbalancing:DescribeTargetGroups',
          'ecr:DescribePullThroughCacheRules',
          'ecs:ListClusters', 'events:ListEventBuses', 'events:ListRuleNamesByTarget', 'scheduler:ListSchedules'],
        resources: ['*'],
      }),
    );

    // It asks whether these roles may run a new revision.
    this.role.addToPolicy(
      new iam.PolicyStatement({
        actions: ['iam:SimulatePrincipalPolicy'],
        resources: [...props.taskRoles, props.scheduleRole].map((role) => role.roleArn),
      }),
    );

    this.pass(props.taskRoles, 'ecs-tasks.amazonaws.com');
    this.pass([props.scheduleRole], 'events.amazonaws.com');
  }

  private pass(roles: iam.IRole[], service: string): void {
    this.role.addToPolicy(
      new iam.PolicyStatement({
        actions: ['iam:PassRole'],
        resources: roles.map((role) => role.roleArn),
        conditions: { StringEquals: { 'iam:PassedToService': service } },
      }),
    );
  }

  private allow(service: string, resources: string[], actions: string[]): void {
    this.role.addToPolicy(
      new iam.PolicyStatement({
        actions: actions.map((action) => `${service}:${action}`),
        resources: resources.map((resource) => `arn:${Aws.PARTITION}:${service}:${Aws.REGION}:${Aws.ACCOUNT_ID}:${resource}`),
      }),
    );
  }
}

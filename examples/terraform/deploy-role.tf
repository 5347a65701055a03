# The pipeline's role, for both services. ecsdeploy iam-policy prints the least that one config needs.

# An account has one such provider. If yours already does, make this a data source.
resource "aws_iam_openid_connect_provider" "github" {
  url            = "https://token.actions.githubusercontent.com"
  client_id_list = ["sts.amazonaws.com"]
}

# GitHub names a repository created since July 2026 with its ids. A wildcard in their place would
# also trust whoever takes the owner's name later.
locals {
  owner_and_name = split("/", var.github_repository)
  repository_names = [
    var.github_repository,
    "${local.owner_and_name[0]}@${var.github_ids.owner}/${local.owner_and_name[1]}@${var.github_ids.repository}",
  ]
}

resource "aws_iam_role" "deploy" {
  name = "shop-deploy"
  assume_role_policy = jsonencode({
    Version = "2012-10-17"
    Statement = [{
      Effect    = "Allow"
      Action    = "sts:AssumeRoleWithWebIdentity"
      Principal = { Federated = aws_iam_openid_connect_provider.github.arn }
      Condition = {
        StringEquals = {
          "token.actions.githubusercontent.com:aud" = "sts.amazonaws.com"
          "token.actions.githubusercontent.com:sub" = [for name in local.repository_names : "repo:${name}:environment:prod"]
        }
      }
    }]
  })
}

resource "aws_iam_role_policy" "deploy" {
  name   = "ecsdeploy"
  role   = aws_iam_role.deploy.name
  policy = data.aws_iam_policy_document.deploy.json
}

data "aws_iam_policy_document" "deploy" {
  statement {
    actions = [
      "ecs:DescribeServices", "ecs:UpdateService",
      "ecs:ListServiceDeployments", "ecs:DescribeServiceDeployments", "ecs:DescribeServiceRevisions",
      "ecs:StopServiceDeployment", "ecs:ContinueServiceDeployment",
      "ecs:DescribeTasks",
    ]
    resources = [
      for kind in ["service", "service-deployment", "service-revision", "task"] :
      "${local.arn}:ecs:${local.scope}:${kind}/${aws_ecs_cluster.shop.name}/*"
    ]
  }

  statement {
    actions   = ["ecs:RegisterTaskDefinition", "ecs:TagResource"]
    resources = [for name in local.services : "${local.arn}:ecs:${local.scope}:task-definition/shop-${name}:*"]
  }

  # AWS has no narrower resource for these.
  statement {
    actions = [
      "ecs:DescribeTaskDefinition", "ecs:ListTaskDefinitions", "ecs:ListTasks",
      "elasticloadbalancing:DescribeTargetHealth", "logs:DescribeLogGroups",
      "cloudwatch:DescribeAlarms", "cloudwatch:GetMetricData", "elasticloadbalancing:DescribeTargetGroups",
      "ecr:DescribePullThroughCacheRules",
      "ecs:ListClusters", "events:ListEventBuses", "events:ListRuleNamesByTarget", "scheduler:ListSchedules",
    ]
    resources = ["*"]
  }

  # Add the app's task role here, once it has one.
  statement {
    actions   = ["iam:PassRole"]
    resources = [for role in aws_iam_role.execution : role.arn]
    condition {
      test     = "StringEquals"
      variable = "iam:PassedToService"
      values   = ["ecs-tasks.amazonaws.com"]
    }
  }

  statement {
    actions = [
      "codedeploy:CreateDeployment", "codedeploy:GetDeployment", "codedeploy:GetDeploymentGroup",
      "codedeploy:ListDeployments", "codedeploy:BatchGetDeployments", "codedeploy:UpdateDeploymentGroup",
      "codedeploy:GetDeploymentConfig", "codedeploy:RegisterApplicationRevision", "codedeploy:GetApplicationRevision",
    ]
    resources = [
      aws_codedeploy_app.api.arn,
      aws_codedeploy_deployment_group.api.arn,
      "${local.arn}:codedeploy:${local.scope}:deploymentconfig:*",
    ]
  }

  # CodeDeploy's guide scopes these to the group, but IAM's reference gives them no resource type.
  statement {
    actions   = ["codedeploy:GetDeploymentTarget", "codedeploy:StopDeployment", "codedeploy:ContinueDeployment"]
    resources = ["*"]
  }

  statement {
    actions   = ["ssm:GetParametersByPath", "ssm:GetParameters"]
    resources = ["${local.arn}:ssm:${local.scope}:parameter/shop/prod/*"]
  }

  # The pipeline reads holds and writes the journal. It cannot lift a hold.
  statement {
    actions   = ["ssm:GetParameters"]
    resources = ["${local.arn}:ssm:${local.scope}:parameter/ecsdeploy/${aws_ecs_cluster.shop.name}/*"]
  }

  statement {
    actions   = ["ssm:PutParameter"]
    resources = [for journal in ["journal", "*/journal"] : "${local.arn}:ssm:${local.scope}:parameter/ecsdeploy/${aws_ecs_cluster.shop.name}/${journal}"]
  }

  # The pipeline looks for scheduled tasks that its config leaves out.
  statement {
    actions   = ["events:ListTargetsByRule", "scheduler:GetSchedule"]
    resources = ["${local.arn}:events:${local.scope}:rule/*", "${local.arn}:scheduler:${local.scope}:schedule/*"]
  }

  # It asks whether these roles may run a new revision.
  statement {
    actions   = ["iam:SimulatePrincipalPolicy"]
    resources = concat([aws_iam_role.schedules.arn], [for role in aws_iam_role.execution : role.arn])
  }

  statement {
    actions   = ["scheduler:GetSchedule", "scheduler:UpdateSchedule"]
    resources = [aws_scheduler_schedule.nightly_report.arn]
  }

  statement {
    actions   = ["iam:PassRole"]
    resources = [aws_iam_role.schedules.arn]

    condition {
      test     = "StringEquals"
      variable = "iam:PassedToService"
      values   = ["scheduler.amazonaws.com"]
    }
  }

  statement {
    actions   = ["logs:GetLogEvents", "logs:FilterLogEvents"]
    resources = [for group in aws_cloudwatch_log_group.app : "${group.arn}:*"]
  }

  statement {
    actions   = ["ecr:DescribeImages"]
    resources = ["${local.arn}:ecr:${local.scope}:repository/shop/*"]
  }
}

output "deploy_role_arn" {
  value = aws_iam_role.deploy.arn
}

# Laid over examples/terraform: names that no real stack has, one task for each service, and quick health checks.

variable "github_repository" {
  default = "unused/unused"
}

variable "github_ids" {
  default = { owner = 0, repository = 0 }
}

resource "aws_ecs_cluster" "shop" {
  name = local.name
}

resource "aws_security_group" "shop" {
  name = local.name
}

resource "aws_lb" "shop" {
  name = local.name
}

resource "aws_lb_target_group" "shop" {
  for_each = toset(["web", "api-blue", "api-green", "native-blue", "native-green", "traffic"])
  name     = "${local.name}-${each.key}"

  health_check {
    interval          = 10
    healthy_threshold = 2
  }
}

resource "aws_ecs_task_definition" "placeholder" {
  family = "${local.name}-${each.key}"
}

resource "aws_cloudwatch_log_group" "app" {
  name = "/ecs/${local.name}-${each.key}"
}

resource "aws_iam_role" "execution" {
  name = "${local.name}-${each.key}"
}

resource "aws_iam_role" "codedeploy" {
  name = "${local.name}-codedeploy"
}

resource "aws_ecs_service" "web" {
  desired_count = 1
}

resource "aws_ecs_service" "api" {
  desired_count = 1
}

resource "aws_codedeploy_app" "api" {
  name = local.name
}

resource "aws_codedeploy_deployment_group" "api" {
  deployment_group_name = local.name

  # Each check says for itself whether its deployment rolls back.
  auto_rollback_configuration {
    enabled = false
  }
}

# What the checks need beyond examples/terraform: a service on ECS's own blue/green, an alarm that rings, and roles to ask about.

locals {
  name = "ecsdeploy-contract"
}

resource "aws_ecs_service" "native" {
  name            = "native"
  cluster         = aws_ecs_cluster.shop.id
  task_definition = aws_ecs_task_definition.placeholder["web"].arn
  launch_type     = "FARGATE"
  desired_count   = 1

  deployment_configuration {
    strategy             = "BLUE_GREEN"
    bake_time_in_minutes = 3
  }

  network_configuration {
    subnets          = data.aws_subnets.default.ids
    security_groups  = [aws_security_group.shop.id]
    assign_public_ip = true
  }

  load_balancer {
    target_group_arn = aws_lb_target_group.shop["native-blue"].arn
    container_name   = "app"
    container_port   = 8080

    advanced_configuration {
      alternate_target_group_arn = aws_lb_target_group.shop["native-green"].arn
      production_listener_rule   = aws_lb_listener_rule.native.arn
      role_arn                   = aws_iam_role.native.arn
    }
  }

  depends_on = [aws_iam_role_policy_attachment.native]
}

resource "aws_lb_listener_rule" "native" {
  listener_arn = aws_lb_listener.web.arn

  condition {
    path_pattern {
      values = ["/native"]
    }
  }

  action {
    type = "forward"
    forward {
      target_group {
        arn    = aws_lb_target_group.shop["native-blue"].arn
        weight = 100
      }
      target_group {
        arn    = aws_lb_target_group.shop["native-green"].arn
        weight = 0
      }
    }
  }
}

# Only one check sends requests, so the load balancer's own counts are that check's.
resource "aws_lb_listener_rule" "traffic" {
  listener_arn = aws_lb_listener.web.arn

  condition {
    path_pattern {
      values = ["/traffic/*"]
    }
  }

  action {
    type             = "forward"
    target_group_arn = aws_lb_target_group.shop["traffic"].arn
  }
}

resource "aws_iam_role" "native" {
  name = "${local.name}-native"
  assume_role_policy = jsonencode({
    Version = "2012-10-17"
    Statement = [{
      Effect    = "Allow"
      Action    = "sts:AssumeRole"
      Principal = { Service = "ecs.amazonaws.com" }
    }]
  })
}

resource "aws_iam_role_policy_attachment" "native" {
  role       = aws_iam_role.native.name
  policy_arn = "${local.arn}:iam::aws:policy/AmazonECSInfrastructureRolePolicyForLoadBalancers"
}

# Nothing publishes this metric, so the alarm always rings.
resource "aws_cloudwatch_metric_alarm" "ringing" {
  alarm_name          = local.name
  namespace           = local.name
  metric_name         = "absent"
  statistic           = "Sum"
  period              = 60
  evaluation_periods  = 1
  comparison_operator = "GreaterThanThreshold"
  threshold           = 0
  treat_missing_data  = "breaching"
}

output "subnet" {
  value = sort(data.aws_subnets.default.ids)[0]
}

# Like the role of CDK's EcsTask, it may run one revision. It has a path, and a grant that needs a key.
resource "aws_iam_role" "job" {
  name = "${local.name}-job"
  path = "/contract/"
  assume_role_policy = jsonencode({
    Version   = "2012-10-17"
    Statement = [{ Effect = "Allow", Action = "sts:AssumeRole", Principal = { Service = ["events.amazonaws.com", "scheduler.amazonaws.com"] } }]
  })
}

resource "aws_iam_role_policy" "job" {
  role = aws_iam_role.job.name
  policy = jsonencode({
    Version = "2012-10-17"
    Statement = [{
      Effect    = "Allow"
      Action    = "ecs:RunTask"
      Resource  = "${local.arn}:ecs:${local.scope}:task-definition/${local.name}-job:1"
      Condition = { ArnEquals = { "ecs:cluster" = aws_ecs_cluster.shop.arn } }
    }]
  })
}

# Both may run the checks' revisions, and tag nothing. One has a boundary that needs a key.
resource "aws_iam_role" "runner" {
  for_each = { runner = null, bounded = aws_iam_policy.boundary.arn }

  name                 = "${local.name}-${each.key}"
  permissions_boundary = each.value
  assume_role_policy   = aws_iam_role.job.assume_role_policy
}

resource "aws_iam_role_policy" "runner" {
  for_each = aws_iam_role.runner

  role = each.value.name
  policy = jsonencode({
    Version   = "2012-10-17"
    Statement = [{ Effect = "Allow", Action = "ecs:RunTask", Resource = "${local.arn}:ecs:${local.scope}:task-definition/${local.name}-*" }]
  })
}

resource "aws_iam_policy" "boundary" {
  name = "${local.name}-boundary"
  policy = jsonencode({
    Version   = "2012-10-17"
    Statement = [{ Effect = "Allow", Action = "ecs:RunTask", Resource = "*", Condition = { StringEquals = { "aws:RequestedRegion" = local.region } } }]
  })
}

# A check narrows this role to one grant, to see whether that grant is enough.
resource "aws_iam_role" "reader" {
  name = "${local.name}-reader"
  assume_role_policy = jsonencode({
    Version   = "2012-10-17"
    Statement = [{ Effect = "Allow", Action = "sts:AssumeRole", Principal = { AWS = data.aws_caller_identity.current.account_id } }]
  })
}

resource "aws_iam_role_policy" "reader" {
  role = aws_iam_role.reader.name
  policy = jsonencode({
    Version = "2012-10-17"
    Statement = [{
      Effect   = "Allow"
      Action   = ["ecs:DescribeTaskDefinition", "codedeploy:ListApplications", "logs:FilterLogEvents", "iam:SimulatePrincipalPolicy", "scheduler:GetSchedule"]
      Resource = "*"
    }]
  })
}

resource "aws_service_discovery_http_namespace" "contract" {
  name = local.name
}

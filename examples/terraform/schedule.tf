# A nightly job that runs web's code. To release it with web, give the app's config:
#   schedules: [{schedule: nightly-report}]

resource "aws_scheduler_schedule" "nightly_report" {
  name                = "nightly-report"
  schedule_expression = "cron(0 3 * * ? *)"

  flexible_time_window {
    mode = "OFF"
  }

  target {
    arn      = aws_ecs_cluster.shop.arn
    role_arn = aws_iam_role.schedules.arn
    input    = jsonencode({ containerOverrides = [{ name = "app", command = ["bin/report"] }] })

    ecs_parameters {
      task_definition_arn = aws_ecs_task_definition.placeholder["web"].arn
      launch_type         = "FARGATE"

      network_configuration {
        subnets          = data.aws_subnets.default.ids
        security_groups  = [aws_security_group.shop.id]
        assign_public_ip = true
      }
    }
  }

  lifecycle {
    # Releases own the task definition. Moving a schedule also renews a start date that has passed.
    # With the universal runTask target, ignore target[0].input instead of the ARN.
    ignore_changes = [target[0].ecs_parameters[0].task_definition_arn, start_date]
  }
}

resource "aws_iam_role" "schedules" {
  name = "shop-schedules"

  assume_role_policy = jsonencode({
    Version = "2012-10-17"
    Statement = [{
      Effect    = "Allow"
      Action    = "sts:AssumeRole"
      Principal = { Service = "scheduler.amazonaws.com" }
    }]
  })
}

# The grant is on all of the family's revisions. On the placeholder's alone, the job would stop at the first release.
resource "aws_iam_role_policy" "schedules" {
  name = "run-task"
  role = aws_iam_role.schedules.name

  policy = jsonencode({
    Version = "2012-10-17"
    Statement = [
      { Effect = "Allow", Action = "ecs:RunTask", Resource = "${local.arn}:ecs:${local.scope}:task-definition/shop-web:*" },
      { Effect = "Allow", Action = "iam:PassRole", Resource = aws_iam_role.execution["web"].arn },
    ]
  })
}

family: ${PREFIX}-worker
requiresCompatibilities: [FARGATE]
networkMode: awsvpc
cpu: 256
memory: 512
executionRoleArn: ${PREFIX}-worker-execution
containerDefinitions:
  - name: app # the config gives it its image
    command: [bin/worker]
    # With no load balancer, only this check can tell a stuck worker from a busy one.
    healthCheck:
      command: [CMD, bin/worker-is-alive]
    logConfiguration:
      logDriver: awslogs
      options:
        awslogs-group: /ecs/${PREFIX}-worker
        awslogs-region: ${AWS_REGION:-us-east-1}
        awslogs-stream-prefix: worker

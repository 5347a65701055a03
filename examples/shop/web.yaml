family: ${PREFIX}-web
requiresCompatibilities: [FARGATE]
networkMode: awsvpc
cpu: 256
memory: 512
executionRoleArn: ${PREFIX}-web-execution
containerDefinitions:
  - name: app # the config gives it its image
    portMappings:
      - containerPort: 8080
    environment:
      PORT: 8080
    logConfiguration:
      logDriver: awslogs
      options:
        awslogs-group: /ecs/${PREFIX}-web
        awslogs-region: ${AWS_REGION:-us-east-1}
        awslogs-stream-prefix: web

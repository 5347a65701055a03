image: shop/app:${TAG}
before:
  - task: {command: [bin/migrate], service: web}
services:
  - {name: web, template: web.yaml}
  - {name: worker, template: worker.yaml, needs: [web]}
environments:
  staging:
    cluster: shop-staging
    vars: {PREFIX: shop-staging}
  prod:
    account: "123456789012"
    cluster: shop
    vars: {PREFIX: shop}
    image_from: staging
    ssm: {paths: [/shop/prod/shared]}
    schedules:
      - {rule: nightly-report, service: web}

version: "2"

run:
  build-tags: [aws, bench, moto, release, terraform]
  relative-path-mode: gomod

linters:
  default: standard
  enable:
    - bidichk
    - bodyclose
    - copyloopvar
    - depguard
    - durationcheck
    - errorlint
    - forbidigo
    - gocheckcompilerdirectives
    - gocognit
    - gocritic
    - godox
    - intrange
    - makezero
    - misspell
    - nilnesserr
    - nolintlint
    - reassign
    - revive
    - unconvert
    - usestdlibvars
    - usetesting
    - wastedassign
  exclusions:
    presets: [std-error-handling]
    rules:
      # Only programs own the process and its streams.
      - path: ^(cmd|e2e)/|_test\.go$
        linters: [forbidigo]
      # Only decisions are kept from the clock.
      - path-except: ^internal/decide/
        linters: [forbidigo]
        text: a decision is given the time
      # The steps of a release must read at a glance. Elsewhere the limit is 30.
      - path-except: ^(deploy|internal/service)/
        linters: [gocognit]
        text: cognitive complexity (1[6-9]|2[0-9]|30) of
      # The exported API is documented in full; internal names explain themselves.
      - path: ^(internal|e2e|cmd)/
        linters: [revive]
        text: ^exported
  settings:
    forbidigo:
      forbid:
        - {pattern: '^(fmt\.Print(f|ln)?|print|println)$', msg: write to the stream that was passed in}
        - {pattern: '^(os\.Exit|log\.Fatal(f|ln)?)$', msg: only main exits}
        - {pattern: '^time\.(Now|Since|Until|Sleep|After|AfterFunc|NewTimer|NewTicker|Tick)$', msg: a decision is given the time}
    gocognit:
      min-complexity: 15
    misspell:
      ignore-rules: [identifer] # CodeDeploy's own spelling
    nolintlint:
      require-explanation: true
      require-specific: true
    revive:
      rules:
        - name: context-keys-type
        - name: dot-imports
        - name: early-return
        - name: error-naming
        - name: error-return
        - name: errorf
        - name: exported
          arguments: [disable-stuttering-check]
        - name: file-length-limit
          arguments: [{max: 400}]
        - name: indent-error-flow
        - name: range
        - name: receiver-naming
        - name: superfluous-else
        - name: unreachable-code
        - name: var-declaration
    depguard:
      # One rule for each group of docs/architecture.md: a package imports only from its own group or a
      # lower one. Tests are free: they drive a package through the CLI and the simulator.
      rules:
        step:
          list-mode: lax
          files: ["!$test", "${base-path}/internal/step/**"]
          deny: &ours [{pkg: github.com/ecsdeploy/ecsdeploy, desc: imports go only downwards}]
          allow:
            - github.com/ecsdeploy/ecsdeploy/internal/step
            - github.com/ecsdeploy/ecsdeploy/deploy
            - github.com/ecsdeploy/ecsdeploy/render
            - github.com/ecsdeploy/ecsdeploy/rollback
            - github.com/ecsdeploy/ecsdeploy/internal/watch
            - github.com/ecsdeploy/ecsdeploy/internal/cloud
            - github.com/ecsdeploy/ecsdeploy/internal/decide
            - github.com/ecsdeploy/ecsdeploy/internal/format
            - github.com/ecsdeploy/ecsdeploy/internal/invalid
        public:
          list-mode: lax
          files: ["!$test", "${base-path}/{deploy,render,rollback}/**"]
          deny: *ours
          allow:
            - github.com/ecsdeploy/ecsdeploy/deploy
            - github.com/ecsdeploy/ecsdeploy/render
            - github.com/ecsdeploy/ecsdeploy/rollback
            - github.com/ecsdeploy/ecsdeploy/internal/service
            - github.com/ecsdeploy/ecsdeploy/internal/schedules
            - github.com/ecsdeploy/ecsdeploy/internal/choose
            - github.com/ecsdeploy/ecsdeploy/internal/holds
            - github.com/ecsdeploy/ecsdeploy/internal/watch
            - github.com/ecsdeploy/ecsdeploy/internal/cloud
            - github.com/ecsdeploy/ecsdeploy/internal/decide
            - github.com/ecsdeploy/ecsdeploy/internal/format
            - github.com/ecsdeploy/ecsdeploy/internal/invalid
        parts:
          list-mode: lax
          files: ["!$test", "${base-path}/internal/{service,schedules,choose,holds}/**"]
          deny: *ours
          allow:
            - github.com/ecsdeploy/ecsdeploy/deploy/plain
            - github.com/ecsdeploy/ecsdeploy/internal/watch
            - github.com/ecsdeploy/ecsdeploy/internal/cloud
            - github.com/ecsdeploy/ecsdeploy/internal/decide
            - github.com/ecsdeploy/ecsdeploy/internal/format
            - github.com/ecsdeploy/ecsdeploy/internal/invalid
        watch:
          list-mode: lax
          files: ["!$test", "${base-path}/internal/watch/**"]
          deny: *ours
          allow:
            - github.com/ecsdeploy/ecsdeploy/internal/watch
            - github.com/ecsdeploy/ecsdeploy/internal/cloud
            - github.com/ecsdeploy/ecsdeploy/internal/decide
            - github.com/ecsdeploy/ecsdeploy/internal/format
            - github.com/ecsdeploy/ecsdeploy/internal/invalid
        cloud:
          list-mode: lax
          files: ["!$test", "${base-path}/internal/cloud/**"]
          deny: *ours
          allow:
            - github.com/ecsdeploy/ecsdeploy/internal/cloud
            - github.com/ecsdeploy/ecsdeploy/internal/decide
            - github.com/ecsdeploy/ecsdeploy/internal/format
            - github.com/ecsdeploy/ecsdeploy/internal/invalid
        decide:
          list-mode: lax
          files: ["!$test", "${base-path}/internal/decide/**"]
          deny:
            - {pkg: github.com/ecsdeploy/ecsdeploy, desc: &pure a decision is a pure function of plain values}
            - {pkg: github.com/aws, desc: *pure}
            - {pkg: context, desc: *pure}
          allow:
            - github.com/ecsdeploy/ecsdeploy/internal/decide
        format:
          list-mode: lax
          files: ["!$test", "${base-path}/internal/{format,invalid}/**"]
          deny: *ours
          allow:
            - github.com/ecsdeploy/ecsdeploy/internal/format
            - github.com/ecsdeploy/ecsdeploy/internal/invalid
        simulator:
          files:
            - "!$test"
            - "!${base-path}/{e2e,internal/demo,internal/sim,internal/simtest}/**"
          deny: [{pkg: github.com/ecsdeploy/ecsdeploy/internal/sim, desc: production code never knows of the simulator}]

formatters:
  enable: [gofmt, goimports]

issues:
  max-issues-per-linter: 0
  max-same-issues: 0

# For Dagster's Helm chart, at the Dagster version in uv.lock. See docs/deployment.md.

dagster-user-deployments:
  deployments:
    - name: tajo
      image:
        repository: example.com/tajo # built from deploy/Dockerfile
        tag: "0.1.0"
        pullPolicy: IfNotPresent
      port: 3030
      codeServerArgs: [--module-name, tajo_dagster.defs.location]
      includeConfigInLaunchedRuns: {enabled: true}
      envSecrets: [{name: tajo}]
      volumes: [{name: syncs, configMap: {name: tajo-syncs}}]
      volumeMounts: [{name: syncs, mountPath: /opt/tajo/syncs, readOnly: true}]

# The UI has no login. Reach it with kubectl port-forward, or through a proxy that has one.
ingress: {enabled: false}
dagsterWebserver:
  service: {type: ClusterIP}
extraManifests:
  - apiVersion: networking.k8s.io/v1
    kind: NetworkPolicy
    metadata: {name: tajo-ui}
    spec:
      podSelector: {matchLabels: {component: dagster-webserver}}
      policyTypes: [Ingress]

# The database of TAJO_DATABASE_URL.
postgresql:
  enabled: false
  postgresqlHost: postgres.example.com
  postgresqlUsername: tajo
  postgresqlDatabase: tajo
  postgresqlScheme: postgresql+psycopg2
generatePostgresqlPasswordSecret: false
global: {postgresqlSecretName: tajo-postgres}

runLauncher:
  type: K8sRunLauncher
  config:
    k8sRunLauncher:
      imagePullPolicy: IfNotPresent
      resources:
        requests: {cpu: 500m, memory: 512Mi}
        limits: {memory: 1Gi}
      runK8sConfig:
        jobSpecConfig: {ttlSecondsAfterFinished: 3600}

# The rest repeats dagster.yaml.
concurrency:
  enabled: true
  runs:
    maxConcurrentRuns: 8
    tagConcurrencyLimits:
      - {key: tajo/long_work, limit: 4}
      - {key: tajo/long_work, value: {applyLimitPerUniqueValue: true}, limit: 2}
dagsterDaemon:
  runMonitoring: {enabled: true, pollIntervalSeconds: 30}
retention:
  enabled: true
  schedule:
    purgeAfterDays: 7
  sensor:
    purgeAfterDays: {skipped: 1, success: 7, failure: 7}
telemetry: {enabled: false}

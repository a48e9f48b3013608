# Written by scripts/render-install from manifests/helm/shardwarden. Change the chart, not this file.
apiVersion: v1
kind: Namespace
metadata:
  name: shardwarden
  labels:
    pod-security.kubernetes.io/enforce: restricted
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: shardwarden
  namespace: shardwarden
  labels:
    app.kubernetes.io/name: shardwarden
    app.kubernetes.io/instance: shardwarden
spec:
  maxUnavailable: 1
  unhealthyPodEvictionPolicy: AlwaysAllow
  selector:
    matchLabels:
      app.kubernetes.io/name: shardwarden
      app.kubernetes.io/instance: shardwarden
---
apiVersion: v1
kind: ServiceAccount
metadata:
  name: shardwarden
  namespace: shardwarden
  labels:
    app.kubernetes.io/name: shardwarden
    app.kubernetes.io/instance: shardwarden
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: shardwarden-clusters
  labels:
    app.kubernetes.io/name: shardwarden
    app.kubernetes.io/instance: shardwarden
rules:
  - {apiGroups: [""], resources: [pods], verbs: [get, list, watch, patch]}
  - {apiGroups: [apps], resources: [statefulsets, deployments], verbs: [get, list, watch]}
  - {apiGroups: [""], resources: [configmaps], verbs: [get, list, watch, create, patch]}
  - {apiGroups: [""], resources: [secrets, persistentvolumeclaims], verbs: [get]}
  - {apiGroups: [""], resources: [events], verbs: [create]}
  - {apiGroups: [""], resources: [services], verbs: [get, create, patch]}
  - {apiGroups: [""], resources: [pods/eviction], verbs: [create]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: shardwarden-webhooks
  labels:
    app.kubernetes.io/name: shardwarden
    app.kubernetes.io/instance: shardwarden
rules:
  - apiGroups: [admissionregistration.k8s.io]
    resources: [mutatingwebhookconfigurations, validatingwebhookconfigurations]
    resourceNames: [shardwarden]
    verbs: [get, list, watch, patch]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: shardwarden-nodes
  labels:
    app.kubernetes.io/name: shardwarden
    app.kubernetes.io/instance: shardwarden
rules:
  - {apiGroups: [""], resources: [nodes, persistentvolumes], verbs: [get]}
  - {apiGroups: [""], resources: [nodes], verbs: [list]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: shardwarden-clusters
  labels:
    app.kubernetes.io/name: shardwarden
    app.kubernetes.io/instance: shardwarden
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: shardwarden-clusters}
subjects:
  - kind: ServiceAccount
    name: shardwarden
    namespace: shardwarden
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: shardwarden-webhooks
  labels:
    app.kubernetes.io/name: shardwarden
    app.kubernetes.io/instance: shardwarden
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: shardwarden-webhooks}
subjects:
  - kind: ServiceAccount
    name: shardwarden
    namespace: shardwarden
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: shardwarden-nodes
  labels:
    app.kubernetes.io/name: shardwarden
    app.kubernetes.io/instance: shardwarden
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: shardwarden-nodes}
subjects:
  - kind: ServiceAccount
    name: shardwarden
    namespace: shardwarden
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: shardwarden
  namespace: shardwarden
  labels:
    app.kubernetes.io/name: shardwarden
    app.kubernetes.io/instance: shardwarden
rules:
  - {apiGroups: [coordination.k8s.io], resources: [leases], verbs: [create]}
  - apiGroups: [coordination.k8s.io]
    resources: [leases]
    resourceNames: [shardwarden]
    verbs: [get, list, watch, update]
  - {apiGroups: [""], resources: [pods], verbs: [list]}
  - {apiGroups: [""], resources: [pods/eviction, events], verbs: [create]}
  - {apiGroups: [""], resources: [secrets], verbs: [create]}
  - {apiGroups: [""], resources: [secrets], resourceNames: [shardwarden-ca], verbs: [get, update]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: shardwarden-heartbeats
  namespace: kube-node-lease
  labels:
    app.kubernetes.io/name: shardwarden
    app.kubernetes.io/instance: shardwarden
rules:
  - {apiGroups: [coordination.k8s.io], resources: [leases], verbs: [get]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: shardwarden
  namespace: shardwarden
  labels:
    app.kubernetes.io/name: shardwarden
    app.kubernetes.io/instance: shardwarden
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: shardwarden}
subjects:
  - kind: ServiceAccount
    name: shardwarden
    namespace: shardwarden
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: shardwarden-heartbeats
  namespace: kube-node-lease
  labels:
    app.kubernetes.io/name: shardwarden
    app.kubernetes.io/instance: shardwarden
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: shardwarden-heartbeats}
subjects:
  - kind: ServiceAccount
    name: shardwarden
    namespace: shardwarden
---
apiVersion: v1
kind: Service
metadata:
  name: shardwarden
  namespace: shardwarden
  labels:
    app.kubernetes.io/name: shardwarden
    app.kubernetes.io/instance: shardwarden
spec:
  selector:
    app.kubernetes.io/name: shardwarden
    app.kubernetes.io/instance: shardwarden
  ports:
    - {name: webhook, port: 443, targetPort: webhook}
    - {name: metrics, port: 8080, targetPort: metrics}
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: shardwarden
  namespace: shardwarden
  labels:
    app.kubernetes.io/name: shardwarden
    app.kubernetes.io/instance: shardwarden
spec:
  replicas: 2
  strategy:
    rollingUpdate: {maxUnavailable: 0, maxSurge: 1}
  selector:
    matchLabels:
      app.kubernetes.io/name: shardwarden
      app.kubernetes.io/instance: shardwarden
  template:
    metadata:
      labels:
        app.kubernetes.io/name: shardwarden
        app.kubernetes.io/instance: shardwarden
    spec:
      serviceAccountName: shardwarden
      enableServiceLinks: false
      securityContext:
        runAsNonRoot: true
        seccompProfile: {type: RuntimeDefault}
      affinity:
        podAntiAffinity:
          preferredDuringSchedulingIgnoredDuringExecution:
            - weight: 100
              podAffinityTerm:
                topologyKey: kubernetes.io/hostname
                labelSelector:
                  matchLabels:
                    app.kubernetes.io/name: shardwarden
                    app.kubernetes.io/instance: shardwarden
            - weight: 100
              podAffinityTerm:
                topologyKey: topology.kubernetes.io/zone
                labelSelector:
                  matchLabels:
                    app.kubernetes.io/name: shardwarden
                    app.kubernetes.io/instance: shardwarden
      containers:
        - name: shardwarden
          image: "shardwarden:0.1.0"
          imagePullPolicy: IfNotPresent
          args:
            - serve
            - --name=shardwarden
            - --image=shardwarden:0.1.0
            - --port=8443
            - --health-port=8080
            - --controller-id=default
            - --log-format=text
            - --log-level=info
          env:
            - name: POD_NAME
              valueFrom: {fieldRef: {fieldPath: metadata.name}}
          ports:
            - {name: webhook, containerPort: 8443}
            - {name: metrics, containerPort: 8080}
          readinessProbe:
            httpGet: {path: /readyz, port: metrics}
            periodSeconds: 2
            timeoutSeconds: 2
          livenessProbe:
            httpGet: {path: /healthz, port: metrics}
            timeoutSeconds: 5
          resources:
            limits:
              memory: 256Mi
            requests:
              cpu: 20m
              memory: 32Mi
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
---
apiVersion: admissionregistration.k8s.io/v1
kind: MutatingWebhookConfiguration
metadata:
  name: shardwarden
  labels:
    app.kubernetes.io/name: shardwarden
    app.kubernetes.io/instance: shardwarden
  annotations:
    admissions.enforcer/disabled: "true"
webhooks:
  - name: place.shardwarden.io
    admissionReviewVersions: [v1]
    sideEffects: None
    failurePolicy: Fail
    timeoutSeconds: 5
    clientConfig:
      service: {name: shardwarden, namespace: shardwarden, path: /mutate}
    namespaceSelector:
      matchExpressions:
        - {key: kubernetes.io/metadata.name, operator: NotIn, values: ["shardwarden"]}
    reinvocationPolicy: IfNeeded
    rules:
      - {apiGroups: [""], apiVersions: [v1], resources: [pods], operations: [CREATE]}
    matchConditions:
      - name: opted-in
        expression: >-
          object.metadata.?labels[?'shardwarden.io/cluster']
            .or(object.metadata.?annotations[?'shardwarden.io/cluster']).hasValue()
      - name: this-controller
        expression: >-
          [object.metadata.?labels[?'shardwarden.io/controller']
            .or(object.metadata.?annotations[?'shardwarden.io/controller']).orValue('default')]
            .all(id, id == 'default' || !id.matches('^[A-Za-z0-9]([-A-Za-z0-9_.]{0,61}[A-Za-z0-9])?$'))
      - name: not-of-a-job
        expression: "!object.metadata.?ownerReferences.orValue([]).exists(owner, owner.kind == 'Job')"
  - name: binding.shardwarden.io
    admissionReviewVersions: [v1]
    sideEffects: None
    failurePolicy: Ignore
    timeoutSeconds: 2
    clientConfig:
      service: {name: shardwarden, namespace: shardwarden, path: /mutate}
    namespaceSelector:
      matchExpressions:
        - {key: kubernetes.io/metadata.name, operator: NotIn, values: ["shardwarden"]}
    rules:
      - {apiGroups: [""], apiVersions: [v1], resources: [pods/binding], operations: [CREATE]}
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingWebhookConfiguration
metadata:
  name: shardwarden
  labels:
    app.kubernetes.io/name: shardwarden
    app.kubernetes.io/instance: shardwarden
  annotations:
    admissions.enforcer/disabled: "true"
webhooks:
  - name: pod.shardwarden.io
    admissionReviewVersions: [v1]
    sideEffects: None
    failurePolicy: Fail
    timeoutSeconds: 5
    clientConfig:
      service: {name: shardwarden, namespace: shardwarden, path: /validate}
    namespaceSelector:
      matchExpressions:
        - {key: kubernetes.io/metadata.name, operator: NotIn, values: ["shardwarden"]}
    rules:
      - {apiGroups: [""], apiVersions: [v1], resources: [pods], operations: [CREATE]}
    matchConditions:
      - name: opted-in
        expression: >-
          object.metadata.?labels[?'shardwarden.io/cluster']
            .or(object.metadata.?annotations[?'shardwarden.io/cluster']).hasValue()
      - name: this-controller
        expression: >-
          [object.metadata.?labels[?'shardwarden.io/controller']
            .or(object.metadata.?annotations[?'shardwarden.io/controller']).orValue('default')]
            .all(id, id == 'default' || !id.matches('^[A-Za-z0-9]([-A-Za-z0-9_.]{0,61}[A-Za-z0-9])?$'))
      - name: not-of-a-job
        expression: "!object.metadata.?ownerReferences.orValue([]).exists(owner, owner.kind == 'Job')"
  - name: labels.shardwarden.io
    admissionReviewVersions: [v1]
    sideEffects: None
    failurePolicy: Ignore
    timeoutSeconds: 2
    clientConfig:
      service: {name: shardwarden, namespace: shardwarden, path: /validate}
    namespaceSelector:
      matchExpressions:
        - {key: kubernetes.io/metadata.name, operator: NotIn, values: ["shardwarden"]}
    rules:
      - {apiGroups: [""], apiVersions: [v1], resources: [pods], operations: [UPDATE]}
    objectSelector:
      matchExpressions:
        - {key: shardwarden.io/cluster, operator: Exists}
    matchConditions:
      - name: opted-in
        expression: >-
          oldObject.metadata.?labels[?'shardwarden.io/cluster']
            .or(oldObject.metadata.?annotations[?'shardwarden.io/cluster']).hasValue()
      - name: this-controller
        expression: >-
          [oldObject.metadata.?labels[?'shardwarden.io/controller']
            .or(oldObject.metadata.?annotations[?'shardwarden.io/controller']).orValue('default')]
            .all(id, id == 'default' || !id.matches('^[A-Za-z0-9]([-A-Za-z0-9_.]{0,61}[A-Za-z0-9])?$'))
      - name: not-of-a-job
        expression: "!oldObject.metadata.?ownerReferences.orValue([]).exists(owner, owner.kind == 'Job')"
      - name: not-by-shardwarden
        expression: request.userInfo.username != 'system:serviceaccount:shardwarden:shardwarden'
      - name: position-changes
        expression: >-
          ['shardwarden.io/cluster', 'valkey.io/shard-index', 'valkey.io/node-index'].exists(key,
            object.metadata.?labels[?key].orValue('') != oldObject.metadata.?labels[?key].orValue(''))
  - name: workload.shardwarden.io
    admissionReviewVersions: [v1]
    sideEffects: None
    failurePolicy: Fail
    timeoutSeconds: 5
    clientConfig:
      service: {name: shardwarden, namespace: shardwarden, path: /validate}
    namespaceSelector:
      matchExpressions:
        - {key: kubernetes.io/metadata.name, operator: NotIn, values: ["shardwarden"]}
    rules:
      - {apiGroups: [apps], apiVersions: [v1], resources: [statefulsets, deployments], operations: [CREATE, UPDATE]}
    matchConditions:
      - name: opted-in
        expression: >-
          object.spec.template.?metadata.?labels[?'shardwarden.io/cluster']
            .or(object.spec.template.?metadata.?annotations[?'shardwarden.io/cluster'])
            .or(object.metadata.?annotations[?'shardwarden.io/cluster']).hasValue()
      - name: this-controller
        expression: >-
          [object.spec.template.?metadata.?labels[?'shardwarden.io/controller']
            .or(object.spec.template.?metadata.?annotations[?'shardwarden.io/controller'])
            .or(object.metadata.?annotations[?'shardwarden.io/controller']).orValue('default')]
            .all(id, id == 'default' || !id.matches('^[A-Za-z0-9]([-A-Za-z0-9_.]{0,61}[A-Za-z0-9])?$'))
      - name: not-being-deleted
        expression: "!has(object.metadata.deletionTimestamp)"
  - name: scale.shardwarden.io
    admissionReviewVersions: [v1]
    sideEffects: None
    failurePolicy: Ignore
    timeoutSeconds: 2
    clientConfig:
      service: {name: shardwarden, namespace: shardwarden, path: /validate}
    namespaceSelector:
      matchExpressions:
        - {key: kubernetes.io/metadata.name, operator: NotIn, values: ["shardwarden"]}
    rules:
      - {apiGroups: [apps], apiVersions: [v1], resources: [statefulsets/scale, deployments/scale], operations: [UPDATE]}
  - name: eviction.shardwarden.io
    admissionReviewVersions: [v1]
    sideEffects: NoneOnDryRun
    failurePolicy: Ignore
    timeoutSeconds: 10
    clientConfig:
      service: {name: shardwarden, namespace: shardwarden, path: /validate}
    namespaceSelector:
      matchExpressions:
        - {key: kubernetes.io/metadata.name, operator: NotIn, values: ["shardwarden"]}
    rules:
      - {apiGroups: [""], apiVersions: [v1], resources: [pods/eviction], operations: [CREATE]}
  - name: delete.shardwarden.io
    admissionReviewVersions: [v1]
    sideEffects: NoneOnDryRun
    failurePolicy: Fail
    timeoutSeconds: 10
    clientConfig:
      service: {name: shardwarden, namespace: shardwarden, path: /validate}
    namespaceSelector:
      matchExpressions:
        - {key: kubernetes.io/metadata.name, operator: NotIn, values: ["shardwarden"]}
    rules:
      - {apiGroups: [""], apiVersions: [v1], resources: [pods], operations: [DELETE]}
    matchConditions:
      - name: opted-in
        expression: >-
          oldObject.metadata.?labels[?'shardwarden.io/cluster']
            .or(oldObject.metadata.?annotations[?'shardwarden.io/cluster']).hasValue()
      - name: this-controller
        expression: >-
          [oldObject.metadata.?labels[?'shardwarden.io/controller']
            .or(oldObject.metadata.?annotations[?'shardwarden.io/controller']).orValue('default')]
            .all(id, id == 'default' || !id.matches('^[A-Za-z0-9]([-A-Za-z0-9_.]{0,61}[A-Za-z0-9])?$'))
      - name: not-of-a-job
        expression: "!oldObject.metadata.?ownerReferences.orValue([]).exists(owner, owner.kind == 'Job')"
      - name: by-its-controller
        expression: >-
          (request.userInfo.username in ['system:kube-controller-manager',
            'system:serviceaccount:kube-system:statefulset-controller',
            'system:serviceaccount:kube-system:replicaset-controller'])
      - name: not-being-deleted
        expression: "!has(oldObject.metadata.deletionTimestamp)"
      - name: not-finished
        expression: "!(oldObject.?status.?phase.orValue('') in ['Succeeded', 'Failed'])"
  - name: handover.shardwarden.io
    admissionReviewVersions: [v1]
    sideEffects: NoneOnDryRun
    failurePolicy: Ignore
    timeoutSeconds: 2
    clientConfig:
      service: {name: shardwarden, namespace: shardwarden, path: /handover}
    namespaceSelector:
      matchExpressions:
        - {key: kubernetes.io/metadata.name, operator: NotIn, values: ["shardwarden"]}
    rules:
      - {apiGroups: [""], apiVersions: [v1], resources: [pods], operations: [DELETE]}
    matchConditions:
      - name: opted-in
        expression: >-
          oldObject.metadata.?labels[?'shardwarden.io/cluster']
            .or(oldObject.metadata.?annotations[?'shardwarden.io/cluster']).hasValue()
      - name: this-controller
        expression: >-
          [oldObject.metadata.?labels[?'shardwarden.io/controller']
            .or(oldObject.metadata.?annotations[?'shardwarden.io/controller']).orValue('default')]
            .all(id, id == 'default' || !id.matches('^[A-Za-z0-9]([-A-Za-z0-9_.]{0,61}[A-Za-z0-9])?$'))
      - name: not-of-a-job
        expression: "!oldObject.metadata.?ownerReferences.orValue([]).exists(owner, owner.kind == 'Job')"
      - name: not-by-its-controller
        expression: >-
          !(request.userInfo.username in ['system:kube-controller-manager',
            'system:serviceaccount:kube-system:statefulset-controller',
            'system:serviceaccount:kube-system:replicaset-controller'])
      - name: not-being-deleted
        expression: "!has(oldObject.metadata.deletionTimestamp)"
      - name: not-finished
        expression: "!(oldObject.?status.?phase.orValue('') in ['Succeeded', 'Failed'])"

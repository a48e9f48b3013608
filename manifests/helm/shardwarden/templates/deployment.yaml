{{- $values := .Values -}}
{{- $certificates := $values.certificates -}}
{{- $files := ne $certificates.mode "self" -}}
{{- $image := print $values.image.repository ":" ($values.image.tag | default .Chart.AppVersion) -}}
apiVersion: apps/v1
kind: Deployment
metadata:
  {{- include "shardwarden.metadata" . | nindent 2 }}
spec:
  replicas: {{ $values.replicas }}
  strategy:
    {{- /* With the host's ports taken on every node, a further pod would never be scheduled. */}}
    rollingUpdate: {maxUnavailable: {{ ternary 1 0 $values.hostNetwork }}, maxSurge: 1}
  selector:
    matchLabels:
      {{- include "shardwarden.selector" . | nindent 6 }}
  template:
    metadata:
      labels:
        {{- include "shardwarden.selector" . | nindent 8 }}
        {{- with $values.podLabels }}
        {{- toYaml . | nindent 8 }}
        {{- end }}
      {{- $annotations := deepCopy $values.podAnnotations }}
      {{- with $values.webhook.clientCA }}
      {{- $_ := set $annotations "checksum/client-ca" (sha256sum .) }}
      {{- end }}
      {{- with $annotations }}
      annotations:
        {{- toYaml . | nindent 8 }}
      {{- end }}
    spec:
      serviceAccountName: {{ .Release.Name }}
      enableServiceLinks: false
      {{- if $values.hostNetwork }}
      hostNetwork: true
      {{- end }}
      {{- /* The image names its user. OpenShift refuses a pod that insists on one. */}}
      securityContext:
        runAsNonRoot: true
        seccompProfile: {type: RuntimeDefault}
      {{- range $key := list "imagePullSecrets" "priorityClassName" "nodeSelector" "tolerations" "affinity" "topologySpreadConstraints" }}
      {{- with get $values $key }}
      {{ $key }}:
        {{- toYaml . | nindent 8 }}
      {{- end }}
      {{- end }}
      {{- if not $values.affinity }}
      affinity:
        podAntiAffinity:
          preferredDuringSchedulingIgnoredDuringExecution:
            {{- range list "kubernetes.io/hostname" "topology.kubernetes.io/zone" }}
            - weight: 100
              podAffinityTerm:
                topologyKey: {{ . }}
                {{- /* Kubernetes 1.30 drops this field, which GitOps tools would report as drift. */}}
                {{- if semverCompare ">=1.31-0" $.Capabilities.KubeVersion.Version }}
                matchLabelKeys: [pod-template-hash]
                {{- end }}
                labelSelector:
                  matchLabels:
                    {{- include "shardwarden.selector" $ | nindent 20 }}
            {{- end }}
      {{- end }}
      containers:
        - name: shardwarden
          image: {{ quote $image }}
          imagePullPolicy: {{ $values.image.pullPolicy }}
          args:
            - serve
            - --name={{ .Release.Name }}
            - --image={{ $image }}
            - --port={{ $values.webhook.port }}
            - --health-port={{ $values.metrics.port }}
            - --controller-id={{ $values.controllerId }}
            - --log-format={{ $values.log.format }}
            - --log-level={{ $values.log.level }}
            {{- with $values.watchNamespaces }}
            - --watch-namespaces={{ join "," . }}
            {{- end }}
            {{- if $values.rbac.publicLease }}
            - --no-heartbeat
            {{- end }}
            {{- if $files }}
            - --tls-cert-file=/etc/shardwarden/tls/tls.crt
            - --tls-key-file=/etc/shardwarden/tls/tls.key
            {{- else }}
            {{- with $certificates.lifetime }}
            - --cert-lifetime={{ . }}
            {{- end }}
            {{- with $certificates.caLifetime }}
            - --ca-lifetime={{ . }}
            {{- end }}
            {{- end }}
            {{- if $values.webhook.clientCA }}
            - --client-ca=/etc/shardwarden/client-ca/ca.crt
            {{- end }}
            {{- range $values.extraArgs }}
            - {{ quote . }}
            {{- end }}
          env:
            - name: POD_NAME
              valueFrom: {fieldRef: {fieldPath: metadata.name}}
          ports:
            - {name: webhook, containerPort: {{ $values.webhook.port }}}
            - {name: metrics, containerPort: {{ $values.metrics.port }}}
          readinessProbe:
            httpGet: {path: /readyz, port: metrics}
            periodSeconds: 2
            timeoutSeconds: 2
          livenessProbe:
            httpGet: {path: /healthz, port: metrics}
            timeoutSeconds: 5
          resources:
            {{- toYaml $values.resources | nindent 12 }}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
      {{- if or $files $values.webhook.clientCA }}
          volumeMounts:
            {{- if $files }}
            - {name: tls, mountPath: /etc/shardwarden/tls, readOnly: true}
            {{- end }}
            {{- if $values.webhook.clientCA }}
            - {name: client-ca, mountPath: /etc/shardwarden/client-ca, readOnly: true}
            {{- end }}
      volumes:
        {{- if eq $certificates.mode "cert-manager" }}
        - name: tls
          secret: {secretName: {{ .Release.Name }}-tls}
        {{- else if $files }}
        - name: tls
          secret: {secretName: {{ required "certificates.secretName is needed in mode secret" $certificates.secretName }}}
        {{- end }}
        {{- if $values.webhook.clientCA }}
        - name: client-ca
          configMap: {name: {{ .Release.Name }}}
        {{- end }}
      {{- end }}
{{- with $values.webhook.clientCA }}
---
apiVersion: v1
kind: ConfigMap
metadata:
  {{- include "shardwarden.metadata" $ | nindent 2 }}
data:
  ca.crt: {{ quote . }}
{{- end }}

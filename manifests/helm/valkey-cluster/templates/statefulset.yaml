{{- $values := .Values }}
{{- $isCluster := include "valkey.isCluster" . }}
{{- if and (not $isCluster) (eq $values.readinessProbe "cluster") }}
{{- fail "readinessProbe: cluster never passes with mode: replication; use ping, tcp or none" }}
{{- end }}
{{- $appendOnly := ternary $values.appendOnly $values.persistence.enabled (kindIs "bool" $values.appendOnly) }}
{{- $annotations := dict "checksum/config" (include "valkey.files" . | sha256sum) }}
{{- if $values.shardwarden }}
{{- $_ := set $annotations "shardwarden.io/cluster" .Release.Name }}
{{- if $isCluster }}
{{- $_ := set $annotations "shardwarden.io/replicas-per-shard" (toString $values.replicasPerShard) }}
{{- else }}
{{- $_ := set $annotations "shardwarden.io/mode" "replication" }}
{{- end }}
{{- end -}}
apiVersion: apps/v1
kind: StatefulSet
metadata:
  {{- include "valkey.metadata" . | nindent 2 }}
  {{- with $values.annotations }}
  annotations:
    {{- toYaml . | nindent 4 }}
  {{- end }}
spec:
  replicas: {{ mul (empty $isCluster | ternary 1 $values.shards) (add1 $values.replicasPerShard) }}
  serviceName: {{ .Release.Name }}
  podManagementPolicy: {{ $values.podManagementPolicy }}
  selector:
    matchLabels:
      {{- include "valkey.selector" . | nindent 6 }}
  template:
    metadata:
      labels:
        {{- include "valkey.selector" . | nindent 8 }}
        {{- with $values.podLabels }}
        {{- toYaml . | nindent 8 }}
        {{- end }}
      annotations:
        {{- mergeOverwrite $annotations $values.podAnnotations | toYaml | nindent 8 }}
    spec:
      automountServiceAccountToken: false
      enableServiceLinks: false
      securityContext:
        runAsNonRoot: true
        {{- with $values.userId }}
        runAsUser: {{ int64 . }}
        runAsGroup: {{ int64 . }}
        fsGroup: {{ int64 . }}
        {{- end }}
        seccompProfile: {type: RuntimeDefault}
      {{- range $key := list "imagePullSecrets" "nodeSelector" "tolerations" "affinity" "topologySpreadConstraints" }}
      {{- with get $values $key }}
      {{ $key }}:
        {{- toYaml . | nindent 8 }}
      {{- end }}
      {{- end }}
      containers:
        - name: valkey
          image: "{{ $values.image.repository }}:{{ $values.image.tag }}"
          imagePullPolicy: {{ $values.image.pullPolicy }}
          command: [sh, /etc/valkey/start.sh]
          workingDir: /data
          env:
            - name: POD_IP
              valueFrom: {fieldRef: {fieldPath: status.podIP}}
            - name: POD_NAME
              valueFrom: {fieldRef: {fieldPath: metadata.name}}
            - name: POD_DOMAIN
              value: {{ .Release.Name }}.{{ .Release.Namespace }}.svc
            - name: APPEND_ONLY
              value: {{ ternary "yes" "no" $appendOnly | quote }}
            {{- if or $values.auth.password $values.auth.existingSecret }}
            - name: VALKEY_PASSWORD
              valueFrom:
                secretKeyRef:
                  name: {{ $values.auth.existingSecret | default .Release.Name }}
                  key: password
            {{- end }}
          ports:
            - {name: valkey, containerPort: 6379}
            {{- if $isCluster }}
            - {name: bus, containerPort: 16379}
            {{- end }}
          {{- if ne $values.readinessProbe "none" }}
          readinessProbe:
            {{- if eq $values.readinessProbe "tcp" }}
            tcpSocket: {port: valkey}
            {{- else }}
            exec:
              command: [sh, /etc/valkey/ready.sh, {{ eq $values.readinessProbe "ping" | ternary "ping" "cluster_state:ok" | quote }}]
            {{- end }}
            periodSeconds: 5
            timeoutSeconds: 3
          {{- end }}
          resources:
            {{- toYaml $values.resources | nindent 12 }}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          volumeMounts:
            - {name: data, mountPath: /data}
            - {name: config, mountPath: /etc/valkey}
      volumes:
        - name: config
          configMap: {name: {{ .Release.Name }}}
  {{- if not $values.persistence.enabled }}
        - name: data
          emptyDir: {}
  {{- else }}
  volumeClaimTemplates:
    - metadata: {name: data}
      spec:
        accessModes: [ReadWriteOnce]
        {{- with $values.persistence.storageClass }}
        storageClassName: {{ . }}
        {{- end }}
        resources:
          requests:
            storage: {{ $values.persistence.size }}
  {{- end }}

{{- $values := .Values }}
{{- $isCluster := include "valkey.isCluster" . }}
{{- if and (not $isCluster) (eq $values.readinessProbe "cluster") }}
{{- fail "readinessProbe: cluster never passes with mode: replication; use ping, tcp or none" }}
{{- end }}
{{- $annotations := dict "checksum/config" (include "valkey.checksum" .) }}
{{- $passwordRevision := (include "valkey.auth" . | fromJson).podRevision }}
{{- with $passwordRevision }}
{{- $_ := set $annotations "valkey-cluster/password-revision" . }}
{{- end }}
{{- if $values.sidecars }}
{{- $_ := set $annotations "shardwarden.io/container" "valkey" }}
{{- $_ := set $annotations "kubectl.kubernetes.io/default-container" "valkey" }}
{{- end }}
{{- $restores := (include "valkey.restore" . | fromJson).set }}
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
  replicas: {{ include "valkey.pods" . }}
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
      {{- include "valkey.podSpec" . | nindent 6 }}
      {{- range $key := list "affinity" "topologySpreadConstraints" }}
      {{- with get $values $key }}
      {{ $key }}:
        {{- toYaml . | nindent 8 }}
      {{- end }}
      {{- end }}
      {{- if $restores }}
      initContainers:
        {{- include "valkey.restoreContainer" . | nindent 8 }}
      {{- end }}
      containers:
        - name: valkey
          {{- include "valkey.image" . | nindent 10 }}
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
              value: {{ include "valkey.appendOnly" . | quote }}
            {{- include "valkey.passwordEnv" . | nindent 12 }}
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
            {{- include "valkey.containerSecurity" . | nindent 12 }}
          volumeMounts:
            - {name: data, mountPath: /data}
            - {name: config, mountPath: /etc/valkey}
            {{- if $passwordRevision }}
            - {name: passwords, mountPath: /etc/valkey-passwords}
            {{- end }}
            {{- with $values.extraVolumeMounts }}
            {{- toYaml . | nindent 12 }}
            {{- end }}
        {{- include "valkey.sidecars" . | nindent 8 }}
      volumes:
        - name: config
          configMap: {name: {{ .Release.Name }}}
        {{- if $passwordRevision }}
        {{- include "valkey.passwordsVolume" . | nindent 8 }}
        {{- end }}
        {{- if $restores }}
        {{- include "valkey.restoreVolumes" . | nindent 8 }}
        {{- end }}
        {{- with $values.extraVolumes }}
        {{- toYaml . | nindent 8 }}
        {{- end }}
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

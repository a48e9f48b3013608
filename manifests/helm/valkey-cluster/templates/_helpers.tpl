{{- define "valkey.selector" -}}
app.kubernetes.io/name: valkey-cluster
app.kubernetes.io/instance: {{ .Release.Name }}
{{- end }}

{{- define "valkey.metadata" -}}
name: {{ .Release.Name }}
namespace: {{ .Release.Namespace }}
labels:
  {{- include "valkey.selector" . | nindent 2 }}
{{- end }}

{{/* Not empty in cluster mode. An upgrade with --reuse-values may have no `mode` at all. */}}
{{- define "valkey.isCluster" -}}
{{- if ne (.Values.mode | default "cluster") "replication" }}yes{{ end }}
{{- end }}

{{- define "valkey.clientEndpoint" -}}
{{- if .Values.clientEndpoint }}
{{- .Values.clientEndpoint }}
{{- else if .Release.IsInstall -}}
hostname
{{- else }}
{{- $config := lookup "v1" "ConfigMap" .Release.Namespace .Release.Name | dig "data" "valkey.conf" "" }}
{{- contains "\ncluster-preferred-endpoint-type hostname" $config | ternary "hostname" "ip" }}
{{- end }}
{{- end }}

{{- define "valkey.appendOnly" -}}
{{- ternary .Values.appendOnly .Values.persistence.enabled (kindIs "bool" .Values.appendOnly) | ternary "yes" "no" }}
{{- end }}

{{- define "valkey.shards" -}}
{{- include "valkey.isCluster" . | empty | ternary 1 .Values.shards | int64 }}
{{- end }}

{{- define "valkey.pods" -}}
{{- mul (include "valkey.shards" .) (add1 .Values.replicasPerShard) }}
{{- end }}

{{/* The name that shardwarden knows the cluster by. Empty if it has not opted in. */}}
{{- define "valkey.clusterName" -}}
{{- $annotations := merge dict (.Values.podAnnotations | default dict) (.Values.annotations | default dict) }}
{{- get $annotations "shardwarden.io/cluster" | default (ternary .Release.Name "" (not (empty .Values.shardwarden))) }}
{{- end }}

{{- define "valkey.image" -}}
image: "{{ .Values.image.repository }}:{{ .Values.image.tag }}"
imagePullPolicy: {{ .Values.image.pullPolicy }}
{{- end }}

{{- define "valkey.containerSecurity" -}}
allowPrivilegeEscalation: false
readOnlyRootFilesystem: true
capabilities: {drop: [ALL]}
{{- end }}

{{/* What the members' pods and the Jobs' have in common. */}}
{{- define "valkey.podSpec" -}}
automountServiceAccountToken: false
enableServiceLinks: false
securityContext:
  runAsNonRoot: true
  {{- with .Values.userId }}
  runAsUser: {{ int64 . }}
  runAsGroup: {{ int64 . }}
  fsGroup: {{ int64 . }}
  {{- end }}
  seccompProfile: {type: RuntimeDefault}
{{- range $key := list "imagePullSecrets" "nodeSelector" "tolerations" }}
{{- with get $.Values $key }}
{{ $key }}:
  {{- toYaml . | nindent 2 }}
{{- end }}
{{- end }}
{{- end }}

{{/* A script's lines that end in "# restarts no pod" take effect at each container's next start. */}}
{{- define "valkey.checksum" -}}
{{- regexReplaceAll "(?m)^.* # restarts no pod\n" (include "valkey.files" .) "" | sha256sum }}
{{- end }}

{{- define "valkey.files" -}}
{{- $isCluster := include "valkey.isCluster" . -}}
{{ (.Files.Glob (empty $isCluster | ternary "files/{ready.sh,replication/*}" "files/*")).AsConfig }}
valkey.conf: |
  {{- if $isCluster }}
  cluster-enabled yes
  {{- end }}
  dir /data
  protected-mode no
  {{- if and $isCluster (eq (include "valkey.clientEndpoint" .) "hostname") }}
  cluster-preferred-endpoint-type hostname
  {{- end }}
  {{- with and $isCluster .Values.nodeTimeoutMs }}
  cluster-node-timeout {{ int64 . }}
  {{- end }}
  {{- if not .Values.persistence.enabled }}
  save ""
  {{- end }}
  {{- with .Values.extraConfig }}
  {{- . | nindent 2 }}
  {{- end }}
{{- end }}

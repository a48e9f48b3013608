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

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

{{- define "valkey.files" -}}
{{ (.Files.Glob "files/*").AsConfig }}
valkey.conf: |
  cluster-enabled yes
  dir /data
  protected-mode no
  {{- if not .Values.persistence.enabled }}
  save ""
  {{- end }}
  {{- with .Values.extraConfig }}
  {{- . | nindent 2 }}
  {{- end }}
{{- end }}

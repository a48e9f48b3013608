{{- define "shardwarden.selector" -}}
app.kubernetes.io/name: shardwarden
app.kubernetes.io/instance: {{ .Release.Name }}
{{- end }}

{{- define "shardwarden.metadata" -}}
name: {{ .Release.Name }}
namespace: {{ .Release.Namespace }}
labels:
  {{- include "shardwarden.selector" . | nindent 2 }}
{{- end }}

{{/* A role and its binding. Takes root, name and rules, and optionally namespace and subject. */}}
{{- define "shardwarden.grant" -}}
{{- $kind := ternary "ClusterRole" "Role" (empty .namespace) }}
{{- $account := dict "kind" "ServiceAccount" "name" .root.Release.Name "namespace" .root.Release.Namespace }}
{{- range $object := list $kind (print $kind "Binding") }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: {{ $object }}
metadata:
  name: {{ $.name }}
  {{- with $.namespace }}
  namespace: {{ . }}
  {{- end }}
  labels:
    {{- include "shardwarden.selector" $.root | nindent 4 }}
{{- if eq $object $kind }}
rules:
  {{- include $.rules $.root | trim | nindent 2 }}
{{- else }}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: {{ $kind }}, name: {{ $.name }}}
subjects:
  {{- list ($.subject | default $account) | toYaml | nindent 2 }}
{{- end }}
{{- end }}
{{- end }}

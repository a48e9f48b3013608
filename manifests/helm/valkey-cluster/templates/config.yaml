apiVersion: v1
kind: ConfigMap
metadata:
  {{- include "valkey.metadata" . | nindent 2 }}
data:
  {{- include "valkey.files" . | nindent 2 }}
{{- if and .Values.auth.password (not .Values.auth.existingSecret) }}
---
apiVersion: v1
kind: Secret
metadata:
  {{- include "valkey.metadata" . | nindent 2 }}
data:
  password: {{ .Values.auth.password | b64enc }}
{{- end }}

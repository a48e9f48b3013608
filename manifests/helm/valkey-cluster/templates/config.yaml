apiVersion: v1
kind: ConfigMap
metadata:
  {{- include "valkey.metadata" . | nindent 2 }}
data:
  {{- include "valkey.files" . | nindent 2 }}
  {{- if include "valkey.isCluster" . }}
  {{- (.Files.Glob "files/shared/client.sh").AsConfig | nindent 2 }}
  {{- end }}

apiVersion: v1
kind: Service
metadata:
  {{- include "valkey.metadata" . | nindent 2 }}
spec:
  clusterIP: None
  publishNotReadyAddresses: true
  selector:
    {{- include "valkey.selector" . | nindent 4 }}
  ports:
    - {name: valkey, port: 6379}
    {{- range include "valkey.sidecarPorts" . | fromJsonArray }}
    {{- if .name }}
    - {{ toJson . }}
    {{- end }}
    {{- end }}

{{- if .Values.networkPolicy.enabled }}
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  {{- include "valkey.metadata" . | nindent 2 }}
spec:
  podSelector:
    matchLabels:
      {{- include "valkey.selector" . | nindent 6 }}
  policyTypes: [Ingress]
  ingress:
    - ports: [{port: 6379}{{ if include "valkey.isCluster" . }}, {port: 16379}{{ end }}]
      from:
        - podSelector:
            matchLabels:
              {{- include "valkey.selector" . | nindent 14 }}
    - ports: [{port: 6379}]
      {{- with .Values.networkPolicy.clients }}
      from:
        - namespaceSelector:
            matchLabels:
              kubernetes.io/metadata.name: {{ quote $.Values.networkPolicy.shardwardenNamespace }}
          podSelector:
            matchLabels:
              app.kubernetes.io/name: shardwarden
        {{- toYaml . | nindent 8 }}
        {{- if (include "valkey.backup" $ | fromJson).enabled }}
        - podSelector:
            matchLabels:
              {{- include "valkey.jobLabels" (list $ "backup") | nindent 14 }}
        {{- end }}
      {{- end }}
    {{- with include "valkey.sidecarPorts" . | fromJsonArray }}
    - ports:
        {{- range . }}
        - {{ omit . "name" | toJson }}
        {{- end }}
      {{- with $.Values.networkPolicy.sidecarClients | default $.Values.networkPolicy.clients }}
      from:
        {{- toYaml . | nindent 8 }}
      {{- end }}
    {{- end }}
{{- end }}

{{- if eq .Values.certificates.mode "cert-manager" }}
{{- $name := .Release.Name -}}
apiVersion: cert-manager.io/v1
kind: Certificate
metadata:
  {{- include "shardwarden.metadata" . | nindent 2 }}
spec:
  secretName: {{ $name }}-tls
  dnsNames: [{{ $name }}.{{ .Release.Namespace }}.svc]
  privateKey: {algorithm: ECDSA, size: 256}
  issuerRef: {{ .Values.certificates.issuerRef | default (dict "kind" "Issuer" "name" $name) | toJson }}
{{- if not .Values.certificates.issuerRef }}
{{- /* A long-lived CA in between keeps caBundle the same when the serving certificate is renewed. */}}
---
apiVersion: cert-manager.io/v1
kind: Issuer
metadata:
  {{- include "shardwarden.metadata" . | nindent 2 }}
spec:
  ca: {secretName: {{ $name }}-root}
---
apiVersion: cert-manager.io/v1
kind: Certificate
metadata: {name: {{ $name }}-root, namespace: {{ .Release.Namespace }}}
spec:
  isCA: true
  commonName: {{ $name }}-root
  secretName: {{ $name }}-root
  duration: 87600h
  privateKey: {algorithm: ECDSA, size: 256, rotationPolicy: Never}
  issuerRef: {kind: Issuer, name: {{ $name }}-root}
---
apiVersion: cert-manager.io/v1
kind: Issuer
metadata: {name: {{ $name }}-root, namespace: {{ .Release.Namespace }}}
spec:
  selfSigned: {}
{{- end }}
{{- end }}

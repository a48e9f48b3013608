{{- $auth := include "valkey.auth" . | fromJson }}
{{- if $auth.hasSecret }}
apiVersion: v1
kind: Secret
metadata:
  {{- include "valkey.metadata" . | nindent 2 }}
  {{- with $auth.revision }}
  annotations:
    valkey-cluster/password-revision: {{ quote . }}
  {{- end }}
data:
  password: {{ quote $auth.password }}
  {{- with .Values.auth.previousPassword }}
  previous-password: {{ b64enc . | quote }}
  {{- end }}
  {{- range $index, $password := $auth.earlier }}
  previous-password-{{ add1 $index }}: {{ quote $password }}
  {{- end }}
{{- end }}
{{- if $auth.revision }}
---
# `helm rollback` puts back a Secret that lacks the password of the pods that are running. It leaves a hook's objects
# alone, so they mount this one too. Nor does `helm uninstall` remove those, so it has an owner.
apiVersion: v1
kind: Secret
metadata:
  name: {{ .Release.Name }}-passwords
  namespace: {{ .Release.Namespace }}
  labels:
    {{- include "valkey.selector" . | nindent 4 }}
  annotations:
    helm.sh/hook: pre-upgrade
  {{- with $auth.ownerUid }}
  ownerReferences: [{apiVersion: v1, kind: ConfigMap, name: {{ $.Release.Name }}, uid: {{ . }}}]
  {{- end }}
data:
  {{- range $index, $password := prepend ($auth.earlier | default list) $auth.password }}
  previous-password-{{ $index }}: {{ quote $password }}
  {{- end }}
{{- end }}

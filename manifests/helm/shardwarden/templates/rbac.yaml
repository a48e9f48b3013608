{{- $name := .Release.Name -}}
{{- if has .Release.Namespace .Values.watchNamespaces }}
{{- fail "watchNamespaces: shardwarden never admits pods of its own namespace; install it in another one" }}
{{- end -}}
apiVersion: v1
kind: ServiceAccount
metadata:
  {{- include "shardwarden.metadata" . | nindent 2 }}
{{- include "shardwarden.grant" (dict "root" . "name" $name "rules" "rules.own" "namespace" .Release.Namespace) }}
{{- range .Values.watchNamespaces | default (list "") }}
{{- include "shardwarden.grant" (dict "root" $ "name" (print $name "-clusters") "rules" "rules.clusters" "namespace" .) }}
{{- end }}
{{- if eq .Values.certificates.mode "self" }}
{{- include "shardwarden.grant" (dict "root" . "name" (print $name "-webhooks") "rules" "rules.webhooks") }}
{{- end }}
{{- if .Values.rbac.readNodes }}
{{- include "shardwarden.grant" (dict "root" . "name" (print $name "-nodes") "rules" "rules.nodes") }}
{{- include "shardwarden.grant" (dict "root" . "name" (print $name "-heartbeats") "rules" "rules.heartbeats" "namespace" "kube-node-lease") }}
{{- end }}
{{- if .Values.rbac.publicLease }}
{{- $everyone := dict "apiGroup" "rbac.authorization.k8s.io" "kind" "Group" "name" "system:authenticated" }}
{{- include "shardwarden.grant" (dict "root" . "name" (print $name "-status") "rules" "rules.status" "namespace" .Release.Namespace "subject" $everyone) }}
{{- end }}

{{/* docs/security.md gives the reason for each permission. */}}

{{/* Not empty if it may repair. An upgrade with --reuse-values lacks the value. */}}
{{- define "rules.repairs" }}
{{- if and .Values.rbac.readNodes (dig "repair" true .Values.rbac) }}yes{{ end }}
{{- end }}

{{- define "rules.clusters" }}
- {apiGroups: [""], resources: [pods], verbs: [get, list, watch, patch]}
- {apiGroups: [apps], resources: [statefulsets, deployments], verbs: [get, list, watch]}
- {apiGroups: [""], resources: [configmaps], verbs: [get, list, watch, create, patch]}
- {apiGroups: [""], resources: [secrets, persistentvolumeclaims], verbs: [get]}
- {apiGroups: [""], resources: [events], verbs: [create]}
{{- if dig "services" true .Values.rbac }}
- {apiGroups: [""], resources: [services], verbs: [get, create, patch]}
{{- end }}
{{- if include "rules.repairs" . }}
- {apiGroups: [""], resources: [pods/eviction], verbs: [create]}
{{- end }}
{{- end }}

{{- define "rules.own" }}
- {apiGroups: [coordination.k8s.io], resources: [leases], verbs: [create]}
- apiGroups: [coordination.k8s.io]
  resources: [leases]
  resourceNames: [{{ .Release.Name }}]
  verbs: [get, list, watch, update]
{{- if include "rules.repairs" . }}
- {apiGroups: [""], resources: [pods], verbs: [list]}
- {apiGroups: [""], resources: [pods/eviction, events], verbs: [create]}
{{- end }}
{{- if eq .Values.certificates.mode "self" }}
- {apiGroups: [""], resources: [secrets], verbs: [create]}
- {apiGroups: [""], resources: [secrets], resourceNames: [{{ .Release.Name }}-ca], verbs: [get, update]}
{{- end }}
{{- end }}

{{- define "rules.webhooks" }}
- apiGroups: [admissionregistration.k8s.io]
  resources: [mutatingwebhookconfigurations, validatingwebhookconfigurations]
  resourceNames: [{{ .Release.Name }}]
  verbs: [get, list, watch, patch]
{{- end }}

{{- define "rules.nodes" }}
- {apiGroups: [""], resources: [nodes, persistentvolumes], verbs: [get]}
{{- if include "rules.repairs" . }}
- {apiGroups: [""], resources: [nodes], verbs: [list]}
{{- end }}
{{- end }}

{{- define "rules.heartbeats" }}
- {apiGroups: [coordination.k8s.io], resources: [leases], verbs: [get]}
{{- end }}

{{- define "rules.status" }}
- {apiGroups: [coordination.k8s.io], resources: [leases], resourceNames: [{{ .Release.Name }}], verbs: [get]}
{{- end }}

{{/*
A match condition that errors counts as a failure of its hook, and would block pods that never opted in. So every
lookup here is optional: `.?field` and `[?key]`.
*/}}

{{/* CEL for a setting as an optional value. Takes the key, then the maps to look in, first one first. */}}
{{- define "cel.setting" -}}
{{- $key := first . }}
{{- range $index, $map := rest . }}
{{- if $index }}
  .or({{ $map }}[?'shardwarden.io/{{ $key }}'])
{{- else -}}
{{ $map }}[?'shardwarden.io/{{ $key }}']
{{- end }}
{{- end }}
{{- end }}

{{/* Takes the controller id, then the maps to look in. */}}
{{- define "match.ours" -}}
- name: opted-in
  expression: >-
    {{- include "cel.setting" (prepend (rest .) "cluster") | nindent 4 }}.hasValue()
{{ include "match.controller" . }}
{{- end }}

{{/* An id that no installation can have goes to the default one, which refuses it. */}}
{{- define "match.controller" -}}
- name: this-controller
  expression: >-
    {{- $id := print (include "cel.setting" (prepend (rest .) "controller")) ".orValue('default')" }}
    {{- if eq (first .) "default" }}
    {{- print "[" $id "]" | nindent 4 }}
      .all(id, id == 'default' || !id.matches('^[A-Za-z0-9]([-A-Za-z0-9_.]{0,61}[A-Za-z0-9])?$'))
    {{- else }}
    {{- $id | nindent 4 }} == '{{ first . }}'
    {{- end }}
{{- end }}

{{/* Takes the controller id, and `object` or `oldObject`. */}}
{{- define "match.pod" -}}
{{- $pod := last . -}}
{{ include "match.ours" (list (first .) (print $pod ".metadata.?labels") (print $pod ".metadata.?annotations")) }}
- name: not-of-a-job
  expression: "!{{ $pod }}.metadata.?ownerReferences.orValue([]).exists(owner, owner.kind == 'Job')"
{{- end }}

{{/* Deletes of running members. Takes the controller id, a name for who deletes, and "!" for all but controllers. */}}
{{- define "hook.deletes" -}}
rules:
  - {apiGroups: [""], apiVersions: [v1], resources: [pods], operations: [DELETE]}
matchConditions:
  {{- include "match.pod" (list (first .) "oldObject") | nindent 2 }}
  - name: {{ index . 1 }}
    expression: >-
      {{ last . }}(request.userInfo.username in ['system:kube-controller-manager',
        'system:serviceaccount:kube-system:statefulset-controller',
        'system:serviceaccount:kube-system:replicaset-controller'])
  - name: not-being-deleted
    expression: "!has(oldObject.metadata.deletionTimestamp)"
  - name: not-finished
    expression: "!(oldObject.?status.?phase.orValue('') in ['Succeeded', 'Failed'])"
{{- end }}

{{/* What all hooks share. Takes root, name, path, failurePolicy and timeout, and optionally sideEffects. */}}
{{- define "shardwarden.hook" -}}
{{- $root := .root -}}
- name: {{ .name }}.shardwarden.io
  admissionReviewVersions: [v1]
  sideEffects: {{ .sideEffects | default "None" }}
  failurePolicy: {{ .failurePolicy }}
  timeoutSeconds: {{ .timeout }}
  clientConfig:
    service: {name: {{ $root.Release.Name }}, namespace: {{ $root.Release.Namespace }}, path: {{ .path }}}
    {{- if eq $root.Values.certificates.mode "secret" }}
    caBundle: {{ required "certificates.caBundle is needed in mode secret" $root.Values.certificates.caBundle | b64enc }}
    {{- end }}
  namespaceSelector:
    matchExpressions:
      {{- with $root.Values.watchNamespaces }}
      - {key: kubernetes.io/metadata.name, operator: In, values: {{ toJson . }}}
      {{- else }}
      - {key: kubernetes.io/metadata.name, operator: NotIn, values: [{{ quote $root.Release.Namespace }}]}
      {{- end }}
{{- end }}

{{- define "shardwarden.hookMetadata" -}}
name: {{ .Release.Name }}
labels:
  {{- include "shardwarden.selector" . | nindent 2 }}
annotations:
  {{- /* AKS would rewrite each namespaceSelector, and Helm's next server-side apply would conflict with that. */}}
  admissions.enforcer/disabled: "true"
{{- if eq .Values.certificates.mode "cert-manager" }}
  cert-manager.io/inject-ca-from: {{ .Release.Namespace }}/{{ .Release.Name }}
{{- end }}
{{- end }}

{{/*
A change of password must restart the pods, and until then shardwarden must find the one that each pod started with.
A hash in the pod template would let anyone who can read pods test guesses. So the chart compares with the live Secret,
and marks the template with the Helm revision of the last change. As JSON:
  password      for the chart's Secret, in base64
  earlier       the passwords before it, latest first
  revision      of the last change; empty if there has been none
  podRevision   what marks the pod template
  hasSecret     whether the chart keeps a Secret
  ownerUid      of the release's ConfigMap; empty where the chart is new, or is only rendered
*/}}
{{- define "valkey.auth" -}}
{{- $auth := .Values.auth }}
{{- if and $auth.previousPassword $auth.existingSecret }}
{{- fail "auth.previousPassword has no effect with auth.existingSecret: put it in that Secret, under the key previous-password" }}
{{- end }}
{{- if and $auth.previousPassword (not $auth.revision) }}
{{- fail "auth.previousPassword needs a new auth.revision, which restarts the pods" }}
{{- end }}
{{- $ownerUid := lookup "v1" "ConfigMap" .Release.Namespace .Release.Name | dig "metadata" "uid" "" }}
{{- $live := lookup "v1" "Secret" .Release.Namespace .Release.Name }}
{{- if ne (dig "metadata" "annotations" "meta.helm.sh/release-name" "" $live) .Release.Name }}
{{- $live = dict }}
{{- end }}
{{- $was := dig "data" "password" "" $live }}
{{- /* After a move to existingSecret, the pods that have yet to restart still read the chart's. */}}
{{- $password := $auth.existingSecret | empty | ternary ($auth.password | default "" | b64enc) $was }}
{{- $revision := dig "metadata" "annotations" "valkey-cluster/password-revision" "" $live }}
{{- if and $ownerUid (ne $password $was) }}
{{- $revision = toString .Release.Revision }}
{{- end }}
{{- $known := list $was }}
{{- range $secret := list (lookup "v1" "Secret" .Release.Namespace (print .Release.Name "-passwords")) $live }}
{{- range until 6 }}
{{- $known = append $known (dig "data" (printf "previous-password-%d" .) "" $secret) }}
{{- end }}
{{- end }}
{{- $earlier := and $revision (without $known "" $password | uniq) | default list }}
{{- /* Helm reads a stored number back as a float, which prints with an exponent. */}}
{{- $chosen := kindIs "float64" $auth.revision | ternary (int64 $auth.revision) $auth.revision | default "" }}
{{- dict
  "password" $password
  "earlier" (slice $earlier 0 (min 5 (len $earlier) | int))
  "revision" $revision
  "podRevision" (list $revision (toString $chosen) | compact | join "-")
  "hasSecret" (or $password $live $auth.previousPassword | empty | not)
  "ownerUid" $ownerUid
  | toJson }}
{{- end }}

{{- define "valkey.passwordEnv" -}}
{{- if or .Values.auth.password .Values.auth.existingSecret -}}
- name: VALKEY_PASSWORD
  valueFrom:
    secretKeyRef:
      name: {{ .Values.auth.existingSecret | default .Release.Name }}
      key: password
{{- end }}
{{- end }}

{{/* Every password that some member may have. */}}
{{- define "valkey.passwordsVolume" -}}
- name: passwords
  projected:
    sources:
      - secret:
          name: {{ .Values.auth.existingSecret | default .Release.Name }}
          optional: true
          items:
            - {key: password, path: password}
            - {key: previous-password, path: previous-password}
      {{- if .Values.auth.existingSecret | and (include "valkey.auth" . | fromJson).hasSecret }}
      - secret:
          name: {{ .Release.Name }}
          optional: true
          items: [{key: password, path: password-of-the-chart}]
      {{- end }}
      {{- if (include "valkey.auth" . | fromJson).revision }}
      - secret: {name: {{ .Release.Name }}-passwords, optional: true}
      {{- end }}
{{- end }}

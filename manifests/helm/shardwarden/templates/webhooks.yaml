{{- /*
The server, or cert-manager, owns caBundle. Bindings, evictions and scales do not carry the labels of their pod or
workload, so their hooks see every one, and must fail open.
*/ -}}
{{- $id := .Values.controllerId -}}
{{- $podPolicy := .Values.webhook.podFailurePolicy -}}
apiVersion: admissionregistration.k8s.io/v1
kind: MutatingWebhookConfiguration
metadata:
  {{- include "shardwarden.hookMetadata" . | nindent 2 }}
webhooks:
  {{- include "shardwarden.hook" (dict "root" . "name" "place" "path" "/mutate" "failurePolicy" $podPolicy "timeout" 5) | nindent 2 }}
    reinvocationPolicy: IfNeeded
    rules:
      - {apiGroups: [""], apiVersions: [v1], resources: [pods], operations: [CREATE]}
    matchConditions:
      {{- include "match.pod" (list $id "object") | nindent 6 }}
  {{- if dig "binding" true .Values.webhook }}
  {{- include "shardwarden.hook" (dict "root" . "name" "binding" "path" "/mutate" "failurePolicy" "Ignore" "timeout" 2) | nindent 2 }}
    rules:
      - {apiGroups: [""], apiVersions: [v1], resources: [pods/binding], operations: [CREATE]}
  {{- end }}
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingWebhookConfiguration
metadata:
  {{- include "shardwarden.hookMetadata" . | nindent 2 }}
webhooks:
  {{- include "shardwarden.hook" (dict "root" . "name" "pod" "path" "/validate" "failurePolicy" $podPolicy "timeout" 5) | nindent 2 }}
    rules:
      - {apiGroups: [""], apiVersions: [v1], resources: [pods], operations: [CREATE]}
    matchConditions:
      {{- include "match.pod" (list $id "object") | nindent 6 }}
  {{- include "shardwarden.hook" (dict "root" . "name" "labels" "path" "/validate" "failurePolicy" "Ignore" "timeout" 2) | nindent 2 }}
    rules:
      - {apiGroups: [""], apiVersions: [v1], resources: [pods], operations: [UPDATE]}
    objectSelector:
      matchExpressions:
        - {key: shardwarden.io/cluster, operator: Exists}
    matchConditions:
      {{- include "match.pod" (list $id "oldObject") | nindent 6 }}
      - name: not-by-shardwarden
        expression: request.userInfo.username != 'system:serviceaccount:{{ .Release.Namespace }}:{{ .Release.Name }}'
      - name: position-changes
        expression: >-
          ['shardwarden.io/cluster', 'valkey.io/shard-index', 'valkey.io/node-index'].exists(key,
            object.metadata.?labels[?key].orValue('') != oldObject.metadata.?labels[?key].orValue(''))
  {{- include "shardwarden.hook" (dict "root" . "name" "workload" "path" "/validate" "failurePolicy" "Fail" "timeout" 5) | nindent 2 }}
    rules:
      - {apiGroups: [apps], apiVersions: [v1], resources: [statefulsets, deployments], operations: [CREATE, UPDATE]}
    matchConditions:
      {{- include "match.ours" (list $id "object.spec.template.?metadata.?labels" "object.spec.template.?metadata.?annotations" "object.metadata.?annotations") | nindent 6 }}
      - name: not-being-deleted
        expression: "!has(object.metadata.deletionTimestamp)"
  {{- include "shardwarden.hook" (dict "root" . "name" "scale" "path" "/validate" "failurePolicy" "Ignore" "timeout" 2) | nindent 2 }}
    rules:
      - {apiGroups: [apps], apiVersions: [v1], resources: [statefulsets/scale, deployments/scale], operations: [UPDATE]}
  {{- include "shardwarden.hook" (dict "root" . "name" "eviction" "path" "/validate" "failurePolicy" "Ignore" "timeout" 10 "sideEffects" "NoneOnDryRun") | nindent 2 }}
    rules:
      - {apiGroups: [""], apiVersions: [v1], resources: [pods/eviction], operations: [CREATE]}
  {{- include "shardwarden.hook" (dict "root" . "name" "delete" "path" "/validate" "failurePolicy" "Fail" "timeout" 10 "sideEffects" "NoneOnDryRun") | nindent 2 }}
    {{- include "hook.deletes" (list $id "by-its-controller" "") | nindent 4 }}
  {{- include "shardwarden.hook" (dict "root" . "name" "handover" "path" "/handover" "failurePolicy" "Ignore" "timeout" 2 "sideEffects" "NoneOnDryRun") | nindent 2 }}
    {{- include "hook.deletes" (list $id "not-by-its-controller" "!") | nindent 4 }}

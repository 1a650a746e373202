apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: hitl
spec:
  maxUnavailable: 1
  selector:
    matchLabels:
      app.kubernetes.io/name: hitl

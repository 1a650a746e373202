apiVersion: v1
kind: Service
metadata:
  name: hitl
spec:
  ports:
    - name: http
      port: 8470
      targetPort: http

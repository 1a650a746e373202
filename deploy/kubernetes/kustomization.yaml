# Needs a Secret named hitl: see docs/guides/deploy.md.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
namespace: hitl
resources:
  - deployment.yaml
  - service.yaml
  - disruption-budget.yaml
labels:
  - pairs:
      app.kubernetes.io/name: hitl
    includeSelectors: true
images:
  # No image is published: build one, and put its name here.
  # Before a release that migrates the database, scale the Deployment to 0.
  - name: hitl
    newName: registry.example.com/hitl
    newTag: 0.3.0
configMapGenerator:
  # Its name holds a hash of the file, so a change of policy replaces every replica.
  - name: hitl
    files:
      - hitl.yaml

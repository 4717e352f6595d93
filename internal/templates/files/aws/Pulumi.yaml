runtime: yaml

# The provider finds credentials and a region as the AWS CLI does.
# `corbel config set aws:region eu-west-1` sets the region for one stack.
packages:
  aws: terraform:hashicorp/aws

resources:
  bucket:
    # Without the property `bucket`, the provider makes up a unique name.
    type: aws:S3Bucket
  private:
    type: aws:S3BucketPublicAccessBlock
    properties:
      bucket: ${bucket.id}
      blockPublicAcls: true
      blockPublicPolicy: true
      ignorePublicAcls: true
      restrictPublicBuckets: true

outputs:
  bucket: ${bucket.bucket}

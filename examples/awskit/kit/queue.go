package kit

import (
	"cmp"
	"fmt"

	"github.com/corbel-iac/corbel/examples/awskit/kit/aws"
	"github.com/corbel-iac/corbel/sdk"
)

// QueueArgs declare a Queue.
type QueueArgs struct {
	Attempts          int               `corbel:"attempts,optional" doc:"How often a message is delivered before it becomes a dead letter. The default is 5."`
	VisibilitySeconds int               `corbel:"visibilitySeconds,optional" doc:"How long a receiver has to handle a message. The default is 30."`
	Tags              map[string]string `corbel:"tags,optional" doc:"The tags of both queues."`
}

// QueueOutputs are what a Queue gives.
type QueueOutputs struct {
	sdk.Resource
	URL           sdk.Output[string] `doc:"The queue's URL."`
	ARN           sdk.Output[string] `doc:"The queue's ARN."`
	DeadLetterURL sdk.Output[string] `doc:"The URL of the queue of dead letters."`
	DeadLetterARN sdk.Output[string] `doc:"The ARN of the queue of dead letters."`
}

// Queue is an SQS queue with a dead-letter queue.
var Queue = sdk.Component[QueueArgs, QueueOutputs]{
	Token: "awskit:Queue",
	Doc:   "An encrypted SQS queue. Messages that keep failing go to a second one, which keeps them for 14 days.",
	Build: buildQueue,
}

func buildQueue(ctx *sdk.Context, name string, args QueueArgs) (QueueOutputs, error) {
	const longestRetention, mostAttempts = 14 * 24 * 60 * 60, 1000
	if args.Attempts < 0 || args.Attempts > mostAttempts {
		return QueueOutputs{}, fmt.Errorf("attempts is %d, and must be from 1 to %d", args.Attempts, mostAttempts)
	}
	dead := aws.NewSqsQueue(ctx, name+"-dead", aws.SqsQueueArgs{
		NamePrefix: name + "-dead-", SqsManagedSseEnabled: true, MessageRetentionSeconds: longestRetention, Tags: args.Tags,
	})
	queue := aws.NewSqsQueue(ctx, name, aws.SqsQueueArgs{
		NamePrefix: name + "-", SqsManagedSseEnabled: true, VisibilityTimeoutSeconds: cmp.Or(args.VisibilitySeconds, 30), Tags: args.Tags,
	})
	aws.NewSqsQueueRedrivePolicy(ctx, name, aws.SqsQueueRedrivePolicyArgs{
		QueueURL:      queue.ID(),
		RedrivePolicy: sdk.JSON(map[string]any{"deadLetterTargetArn": dead.ARN, "maxReceiveCount": cmp.Or(args.Attempts, 5)}),
	})
	return QueueOutputs{URL: queue.ID(), ARN: queue.ARN, DeadLetterURL: dead.ID(), DeadLetterARN: dead.ARN}, nil
}

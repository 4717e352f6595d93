import * as awskit from "./awskit";

const network = new awskit.Network("main", { zones: ["us-east-1a", "us-east-1b"] });
const uploads = new awskit.PrivateBucket("uploads", {});
const orders = new awskit.Queue("orders", { attempts: 3 });

export const vpcId = network.vpcId;
export const bucket = uploads.name;
export const queue = orders.url;

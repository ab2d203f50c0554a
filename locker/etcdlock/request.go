package etcdlock

import (
	pb "go.etcd.io/etcd/api/v3/etcdserverpb"
	clientv3 "go.etcd.io/etcd/client/v3"
)

// Requests are built as protocol messages because clientv3's builders copy each
// comparison three times, by reflection, which costs a tenth of the throughput.

func when(condition *pb.Compare, then ...*pb.RequestOp) *pb.RequestOp {
	txn := &pb.TxnRequest{Compare: []*pb.Compare{condition}, Success: then}
	return &pb.RequestOp{Request: &pb.RequestOp_RequestTxn{RequestTxn: txn}}
}

// allOrNothing joins the results of when into one condition and one list of actions.
func allOrNothing(steps []*pb.RequestOp) *pb.TxnRequest {
	joined := &pb.TxnRequest{}
	for _, step := range steps {
		joined.Compare = append(joined.Compare, step.GetRequestTxn().Compare...)
		joined.Success = append(joined.Success, step.GetRequestTxn().Success...)
	}
	return joined
}

func isAbsent(key []byte) *pb.Compare {
	return &pb.Compare{Key: key, Target: pb.Compare_CREATE, TargetUnion: &pb.Compare_CreateRevision{}}
}

func hasValue(key, value []byte) *pb.Compare {
	return &pb.Compare{Key: key, Target: pb.Compare_VALUE, TargetUnion: &pb.Compare_Value{Value: value}}
}

func isOnLeaseBefore(key []byte, id clientv3.LeaseID) *pb.Compare {
	return &pb.Compare{Key: key, Target: pb.Compare_LEASE, Result: pb.Compare_LESS, TargetUnion: &pb.Compare_Lease{Lease: int64(id)}}
}

func get(key []byte) *pb.RequestOp {
	return &pb.RequestOp{Request: &pb.RequestOp_RequestRange{RequestRange: &pb.RangeRequest{Key: key}}}
}

func put(key, value []byte, id clientv3.LeaseID) *pb.RequestOp {
	return &pb.RequestOp{Request: &pb.RequestOp_RequestPut{RequestPut: &pb.PutRequest{Key: key, Value: value, Lease: int64(id)}}}
}

func remove(key []byte) *pb.RequestOp {
	return &pb.RequestOp{Request: &pb.RequestOp_RequestDeleteRange{RequestDeleteRange: &pb.DeleteRangeRequest{Key: key}}}
}

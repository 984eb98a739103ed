package firn

import (
	"slices"
	"strings"

	"github.com/firn-id/firn/internal/quote"
)

var defaultLayout = preset("snowflake", "time:41,worker:10,sequence:12", 1288834974657, 1)

// The presets. Another system's machine, node or shard is the worker here.
var (
	// Snowflake is the default, and matches Meituan Leaf and bwmarrin/snowflake.
	Snowflake = defaultLayout
	// Twitter also matches MyBatis-Plus and Hutool.
	Twitter = preset("twitter", "time:41,datacenter:5,worker:5,sequence:12", 1288834974657, 1)
	// JS53 has 53 bits, so a JavaScript number holds its IDs exactly.
	JS53 = preset("js53", "time:31,worker:8,sequence:14", 1767225600000, 1000)
	// Discord matches Discord's IDs.
	Discord = preset("discord", "time:42,worker:5,process:5,sequence:12", 1420070400000, 1)
	// Instagram ends in 2046, when its IDs reach 2^63.
	Instagram = preset("instagram", "time:41,worker:13,sequence:10", 1314220021721, 1)
	// Mastodon has no worker, so it decodes but cannot issue.
	Mastodon = preset("mastodon", "time:48,sequence:16", 0, 1)
	// Sonyflake matches version 1 of sony/sonyflake.
	Sonyflake = preset("sonyflake", "time:39,sequence:8,worker:16", 1409529600000, 10)
	// Sonyflake2 matches version 2 of sony/sonyflake.
	Sonyflake2 = preset("sonyflake2", "time:39,sequence:8,worker:16", 1735689600000, 10)
	// Baidu matches uid-generator. It ran out in 2024, and issues only with a later epoch.
	Baidu = preset("baidu", "time:28,worker:22,sequence:13", 1463673600000, 1000)
	// TSID matches TSIDs with 1,024 nodes.
	TSID = preset("tsid", "time:42,worker:10,sequence:12", 1577836800000, 1)
	// Katsubushi matches kayac/go-katsubushi.
	Katsubushi = preset("katsubushi", "time:41,worker:10,sequence:12", 1420070400000, 1)
	// Yitter matches yitter/IdGenerator, whose C# and JavaScript ports have other epochs.
	Yitter = preset("yitter", "time:51,worker:6,sequence:6", 1582136402000, 1)
	// ShardingSphere matches Apache ShardingSphere with its epoch in UTC.
	ShardingSphere = preset("shardingsphere", "time:41,worker:10,sequence:12", 1477958400000, 1)
	// CosID matches CosId's millisecond Snowflake.
	CosID = preset("cosid", "time:41,worker:10,sequence:12", 1577203200000, 1)
	// ITranswarp matches iTranswarp's 53-bit IDs.
	ITranswarp = preset("itranswarp", "time:32,sequence:16,worker:5", 946684800000, 1000)
)

var presets = []Layout{
	Snowflake, Twitter, JS53, Discord, Instagram, Mastodon, Sonyflake, Sonyflake2,
	Baidu, TSID, Katsubushi, Yitter, ShardingSphere, CosID, ITranswarp,
}

// Presets returns every preset, the default first.
func Presets() []Layout { return slices.Clone(presets) }

func preset(name, spec string, epochMs, tickMs int64) Layout {
	fields, err := parseFields(spec)
	if err != nil {
		panic(err)
	}
	return newLayout(name, fields, epochMs, tickMs)
}

func findPreset(name string) (Layout, error) {
	var names []string
	for _, l := range presets {
		if strings.EqualFold(name, l.Name()) {
			return l, nil
		}
		names = append(names, l.Name())
	}
	return Layout{}, layoutErrorf("no preset is named %s: use a field list such as %s, or one of %s",
		quote.Short(name), defaultLayout.Spec(), strings.Join(names, ", "))
}

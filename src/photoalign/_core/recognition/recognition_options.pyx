"""The tuned constants of this package. They are set once, on import."""

RECOGNITION = RecognitionOptions(
    # -- Proposing
    other_shape=0.25,  # a frame whose aspect differs by more is not tried in place
    # Edges refine a proposal that has this share of the best one's score, and in itself this much
    # at home or at an anchor. The fine field is tried if the coarse score ends this near the best.
    worth_refining=0.6, worth_at_home=0.55, worth_at_anchor=0.25, worth_fine_edges=0.2,
    # The elastic edge score at which nothing else is sought in a frame of the taught shape.
    located=0.5,
    # Two looks that both score this on one probe are near duplicates, so one that has none ends the
    # briefest partial scan.
    unrivalled=0.55,
    reach=0.06,  # of the shifts nearby, as a share of the frame
    # Shares of the frame's side. Nothing is named below the first, and contours are swept if an
    # object may be below the second.
    smallest=1.0 / 20, swept_below=0.22,
    # A search lifts a stranger's score too, so a placement pays for how widely it was sought.
    nearby_cost=0.015, free_nearby_cost=0.025, frame_cost=0.06,
    # Where signatures cannot tell, a proposal may be a near duplicate of the best if it has this
    # share of its score, and this much in itself.
    promising=0.7, likely=0.3,
    worth_a_scan=0.15,  # the score at which other looks are tried at a placement
    # On a shortlist, the scan's score from which a look is verified. Strangers stay under it.
    worth_fetching=0.2,

    # -- Finding
    # Peaks are tried in the order of their own score and their thumbnail's, at this weight. At 0,
    # straight clutter comes before half of all book covers. At 1, another light loses the object.
    thumbnail_weight=0.5,
    clear_inliers=7,  # keypoints that earn a place its examination, whatever its contour
    # Patience: peaks that are aligned at one place, places in a row that give no clear contour, and
    # sites in a row that give no object. More finds a few faint objects, at a time in proportion.
    tries=4, failed_places=7, failed_sites=10,
    # A coarse contour of less strength is mostly fine texture, which a sweep cannot see. Keypoints
    # are then sought where the smallest object has this side, in at most so many pixels:
    # for `find`, and half as many for `identify`.
    bold_contour=0.34, keypoint_side=130, tiled_pixels=3e6,
    # Candidates share a site if their centres, as a share of the side, and the logs of their sizes
    # are this near. They are rivals there with this share of the best one's score.
    site_reach=0.25, site_zoom=0.35, site_share=0.7,
    rival_thumbnail=0.4,  # the least score from which that share is taken; clutter reaches 0.3

    # -- Refining
    # A rival with this share of the best score at the best one's placement lies there too.
    same_place=0.95,

    # -- Deciding
    # A score is evidence for what it exceeds this many times its null score, and this much of that
    # suffices. Together they let in under 1% of strangers, be they faces or surfaces.
    null_weight=1.5, enough=0.025,
    # What each agreeing keypoint adds to a hypothesis's priority in a full list.
    inlier_weight=0.015,
    # A look of different pieces or poses has learnt what pieces share, and so has much of what its
    # siblings share too. Its patches must do this well.
    varied_enough=0.16,
    # The elastic edge score of unrelated images, and the score of a close fit.
    edge_chance=0.42, plain_edges=0.8,
    # Two sure hypotheses are different objects if their centres are this share of a side apart. The
    # prominence of each falls as a Gaussian of this share of the frame.
    apart=0.35, central=0.3,
    taught_size=0.02,  # as a log: an object within this of its taught size beats a twin that is not
    worn_margin=0.85,  # what a difference counts for between pieces, whose wear alone gives one
    # The evidence and margin that end the work: after a scan, and after verifying.
    plain=3, certain=1.1,
    # With this much evidence the object has been found, even if its look-alikes have been too.
    found=7,
    # A rival is close if it has this share of the best one's evidence, and this much in itself.
    close=0.5, credible=0.7,
    duplicate_close=0.4,  # or if it is a near duplicate with this share of the best one's score
    # Classes with this share of the best score are all verified, if that is more than luck gives.
    all_but_tied=0.9, more_than_luck=0.2,

    # -- The second look
    # Pictures that lie within this many pixels of the common grid are used as they are. If any do
    # not, all are blurred this much, or the resampling itself would be the difference.
    in_register=0.3, softness=2,
    ridge=0.01,
    # Two looks are alike if each one's pictures explain this much of the other's in enough places.
    alike=0.3,
    # A real difference leaves this much more unexplained than elsewhere, as a log. Two sets of
    # pictures of one object differ too, in highlights and shadows, but seldom reach it.
    stands_out=1.9,
    # The log ratio of the two misfits, where the looks differ, that tells them apart. A large place
    # needs more, by this much times its share of the picture: a wrong class can fit a large place
    # somewhat better than another wrong class.
    decisive=0.07, per_area=6,
    # Below this score, the ratio counts in proportion. At half of it, a close call is often wrong.
    well_reproduced=0.75,
    # The light is estimated from this share of the picture's side around the place, which itself
    # counts this many times over.
    surroundings=0.28, emphasis=30,
    # Colour fades to grey in cells darker than this share of the mean, where it is mostly noise.
    too_dark=0.1,
    # Chroma must differ by this much, in log units: white balance alone drifts by half of it.
    other_colour=0.2,
    colour_noise=0.01, decisive_colour=0.7,
)
